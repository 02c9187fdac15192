"""A scikit-learn classifier, of texts or of a data frame, as a detector."""

import importlib
import importlib.util
from typing import Any

import numpy as np
lazy from sklearn import pipeline

from gullible.corpus.item import Item
from gullible.detectors.adapters.classes import agreeing, fake_classes
from gullible.detectors.adapters.templates import LayoutSource, read_layout
from gullible.errors import GullibleError


def as_document(item: Item) -> str:
    """The item as one text: title, text and comments, a line each."""
    return "\n".join(part for part in (item.title, item.text, *item.comments) if part)


def _split_pipeline(estimator: Any) -> tuple[list[Any], Any]:
    """The transformers and the classifier, so that features are made once for both of its answers."""
    if hasattr(estimator, "best_estimator_") and hasattr(estimator, "cv_results_"):
        return _split_pipeline(estimator.best_estimator_)
    if type(estimator) is not pipeline.Pipeline:
        return [], estimator
    *first, last = (step for _, step in estimator.steps)
    inner, classifier = _split_pipeline(last)
    return [step for step in first if hasattr(step, "transform")] + inner, classifier


def _own_threshold(classifier: Any, fake: np.ndarray) -> float:
    """A `TunedThresholdClassifierCV`'s or a `FixedThresholdClassifier`'s, as a P(fake)."""
    cut = getattr(classifier, "best_threshold_", getattr(classifier, "threshold", None))
    on_probability = getattr(classifier, "response_method", None) in ("auto", "predict_proba")
    if not (on_probability and isinstance(cut, float | np.floating) and 0 < cut < 1):
        return 0.5
    scorer = getattr(classifier, "_curve_scorer", None)
    positive = scorer._get_pos_label() if scorer else getattr(classifier, "pos_label", None)
    column = 1 if positive is None else list(classifier.classes_).index(positive)
    return float(cut) if fake[column] else 1 - float(cut)


class Pipeline:
    """A fitted classifier. With more than two classes, the likeliest fake one is set against the likeliest other."""

    resolves_classes = True

    def __init__(
        self, estimator: Any, fake_label: str | None, layout: LayoutSource | None = None
    ) -> None:
        if not hasattr(estimator, "classes_"):
            raise GullibleError("The scikit-learn model is not fitted.")
        self.transformers, self.classifier = _split_pipeline(estimator)
        self.classes = np.asarray(estimator.classes_)
        self.fake = fake_classes([str(name) for name in estimator.classes_], fake_label)
        self.threshold = _own_threshold(self.classifier, self.fake)
        self.columns = [str(name) for name in getattr(estimator, "feature_names_in_", ())]
        self.layout = None if layout is None else read_layout(layout)
        if isinstance(self.layout, list) and (len(self.layout) > 1 or self.columns):
            raise GullibleError(
                "For a scikit-learn model, --layout is one template or, if it takes a data frame, "
                'one for each column: {"body": "{{ text }}"}.'
            )
        self._present = set[str]()  # the columns that any item so far has had

    def _inputs(self, items: list[Item]) -> Any:
        if isinstance(self.layout, list):
            return [self.layout[0].text(item) for item in items]
        if not (self.layout or self.columns):
            return [as_document(item) for item in items]
        rows = [
            dict(item.extra)
            | {"id": item.id, "title": item.title, "text": item.text}
            | {"comments": "\n".join(item.comments)}
            | {name: template.cell(item) for name, template in (self.layout or {}).items()}
            for item in items
        ]
        # A column that the data lacks is left out, not filled with blanks: the pipeline then names it.
        self._present.update(*rows)
        names = [name for name in self.columns or self.layout or () if name in self._present]
        library = "pandas" if importlib.util.find_spec("pandas") else "polars"
        blank = np.nan if library == "pandas" else None
        return importlib.import_module(library).DataFrame(
            {n: [blank if row.get(n) is None else row[n] for row in rows] for n in names}
        )

    def __call__(self, items: list[Item]) -> np.ndarray:
        features = self._inputs(items)
        try:
            for transformer in self.transformers:
                features = transformer.transform(features)
            shares = np.asarray(self.classifier.predict_proba(features), float)
        except (KeyError, ValueError, AttributeError) as error:
            if absent := [name for name in self.columns if name not in self._present]:
                raise ValueError(
                    f"{error}. It was fitted with the columns {', '.join(absent)}, which the items lack. "
                    f'Say what each holds with --layout, as in {{"{absent[0]}": "{{{{ text }}}}"}}.'
                ) from error
            raise
        fake, real = shares[:, self.fake].max(axis=1), shares[:, ~self.fake].max(axis=1, initial=0)
        scores = fake if len(self.fake) <= 2 else fake / (fake + real)
        if not hasattr(self.classifier, "predict"):
            return scores
        says_fake = np.isin(np.ravel(self.classifier.predict(features)), self.classes[self.fake])
        return agreeing(scores, says_fake, self.threshold)
