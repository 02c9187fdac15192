"""The train part's threads, to be found by topic."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gullible.corpus.folds import sample
from gullible.corpus.item import LABELS, Item, Label
from gullible.storage.memo import Memo
from gullible.text.nearest import nearest
from gullible.text.ngrams import Grams, Tfidf

_MOST_EACH = 10_000  # threads of each class, so that an item costs the same in any corpus
_SUBJECT = 2000  # characters
ON_TOPIC_THREADS = 40
_ON_TOPIC_SIMILARITY = 0.1

Vectoriser = Callable[[Sequence[str]], Any]  # texts to unit rows, dense or sparse


class Pool:
    def __init__(self, items: Sequence[Item], vectorise: Vectoriser | None = None) -> None:
        """Topics are compared by the cosine of their posts' TF-IDF, or of other given vectors."""
        sides = [[i for i in items if i.comments and i.label == label] for label in LABELS]
        kept = {item.id for side in sides for item in sample(side, _MOST_EACH, 0)}
        self.threads = [item for item in items if item.id in kept]
        self.labels = np.array([item.label for item in self.threads])
        self._events = np.array([item.event or "" for item in self.threads])
        self._vectorise = vectorise or self._tfidf
        self._vectors = self._vectorise([item.subject for item in self.threads])
        self._near = Memo[tuple[str, int, Label | None, str], np.ndarray]()

    @cached_property
    def _weights(self) -> Tfidf:
        return Tfidf.fit(Grams("word", 1), [item.subject[:_SUBJECT] for item in self.threads])[0]

    def _tfidf(self, texts: Sequence[str]) -> Any:
        return self._weights.transform([text[:_SUBJECT] for text in texts])

    def _search(self, keys: list[tuple[str, int, Label | None, str]]) -> list[np.ndarray]:
        found: dict[Any, np.ndarray] = {}
        for count, label, event in {key[1:] for key in keys}:
            own = [key for key in keys if key[1:] == (count, label, event)]
            allowed = (self.labels == label) if label else np.ones(len(self.threads), bool)
            rows = np.flatnonzero(allowed & (np.isin(self._events, ["", event]) if event else True))
            topics = self._vectorise([subject for subject, *_ in own])
            found |= zip(own, rows[nearest(topics, self._vectors[rows], count)], strict=True)
        return [found[key] for key in keys]

    def near(
        self, items: Sequence[Item], count: int, label: Label | None = None
    ) -> list[np.ndarray]:
        """For each item, `count` rows of `threads`, nearest first."""
        return self._near.values([(item.subject, count, label, "") for item in items], self._search)

    def on_topic(self, items: Sequence[Item]) -> list[np.ndarray]:
        """For each item, the nearest rows of `threads` that are like it, and of no other event."""
        count = min(ON_TOPIC_THREADS, max(1, len(self.threads) // 10))
        keys = [(item.subject, count, None, item.event or "") for item in items]
        topics = self._vectorise([item.subject for item in items])
        return [
            rows[(self._vectors[rows] * topics[[n]]).sum(axis=1) >= _ON_TOPIC_SIMILARITY]
            for n, rows in enumerate(self._near.values(keys, self._search))
        ]
