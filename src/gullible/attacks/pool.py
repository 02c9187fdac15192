"""The train part's threads, to be found by topic."""

from collections.abc import Sequence

import numpy as np

from gullible.corpus.folds import sample
from gullible.corpus.item import LABELS, Item, Label
from gullible.errors import GullibleError
from gullible.storage.memo import Memo
from gullible.text.encoder import Encoder
from gullible.text.nearest import nearest

_MOST_EACH = 10_000  # threads of each class, so that an item costs the same in any corpus


class Pool:
    def __init__(self, items: Sequence[Item], encoder: Encoder) -> None:
        sides = [[i for i in items if i.comments and i.label == label] for label in LABELS]
        if not all(sides):
            raise GullibleError(
                "Attacks draw on the train part's comments, and need some under items of each class."
            )
        kept = {item.id for side in sides for item in sample(side, _MOST_EACH, 0)}
        self.threads = [item for item in items if item.id in kept]
        self.labels = np.array([item.label for item in self.threads])
        self.encoder = encoder
        self._vectors = encoder.encode([item.subject for item in self.threads])
        self._near = Memo[tuple[str, int, Label | None], np.ndarray]()

    def near(
        self, items: Sequence[Item], count: int, label: Label | None = None
    ) -> list[np.ndarray]:
        """For each item, `count` rows of `threads`, nearest first."""

        def search(keys: list[tuple[str, int, Label | None]]) -> np.ndarray:
            rows = np.flatnonzero(self.labels == label) if label else np.arange(len(self.threads))
            topics = self.encoder.encode([subject for subject, *_ in keys])
            return rows[nearest(topics, self._vectors[rows], count)]

        return self._near.values([(item.subject, count, label) for item in items], search)
