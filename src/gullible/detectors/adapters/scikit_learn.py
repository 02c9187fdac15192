"""A scikit-learn classifier of texts as a detector."""

from typing import Any

from gullible.corpus.item import Item
from gullible.corpus.rows.classes import fake_index
from gullible.errors import GullibleError


def as_document(item: Item) -> str:
    """The item as one text: title, text and comments, a line each."""
    return "\n".join(part for part in (item.title, item.text, *item.comments) if part)


class Pipeline:
    """A fitted scikit-learn classifier that takes texts, which are laid out by `as_document`."""

    def __init__(self, estimator: Any, fake_label: str | None) -> None:
        if not hasattr(estimator, "classes_"):
            raise GullibleError("The scikit-learn model is not fitted.")
        self.estimator = estimator
        self.column = fake_index([str(name) for name in estimator.classes_], fake_label)

    def __call__(self, items: list[Item]) -> Any:
        return self.estimator.predict_proba([as_document(item) for item in items])[:, self.column]
