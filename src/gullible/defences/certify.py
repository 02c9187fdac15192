"""A certificate around any detector, with no retraining. `docs/certificate.md` has the proof.

    logit = logit f(post alone) + sum over buckets of clip(logit f(post, bucket) - logit f(post alone))

A comment's own text picks its bucket, so one added comment can change only one bucket's vote.
The argument is that of partition aggregation (Levine and Feizi 2021) and RobustRAG (Xiang et al. 2024).
"""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.special import expit

from gullible.batches import batches
from gullible.corpus.item import Item
from gullible.detectors.certificate import MOST_K, certified_k
from gullible.detectors.protocol import Detector
from gullible.detectors.scoring import BATCH, logit
from gullible.errors import ItemError, ModelError
from gullible.seeds import stable_hash
from gullible.storage.folders import State
from gullible.storage.memo import Memo

PLACEHOLDER = "no comments yet"
_LOGIT_RANGE = 8.0  # beyond the threshold; further out, rounding of a probability swamps its logit


class Certified:
    def __init__(
        self, inner: Detector, bound: float, buckets: int, threshold: float, placeholder: bool
    ) -> None:
        self.inner, self.bound, self.buckets = inner, bound, buckets
        self.threshold, self.placeholder = threshold, placeholder
        self.most_calls = 1 + buckets
        self._logits = Memo[Item, float]()

    def __copy__(self) -> "Certified":
        """A copy remembers nothing, so it asks the model afresh."""
        return Certified(self.inner, self.bound, self.buckets, self.threshold, self.placeholder)

    @classmethod
    def around(
        cls, inner: Detector, samples: Sequence[Item], buckets: int, threshold: float
    ) -> Self:
        """With a bound of zero. A model that cannot take an empty comment list gets a placeholder."""
        try:
            inner([item.with_comments(()) for item in samples])
        except ModelError:
            return cls(inner, 0.0, buckets, threshold, placeholder=True)
        return cls(inner, 0.0, buckets, threshold, placeholder=False)

    def bucket(self, comment: str) -> int:
        return stable_hash(unicodedata.normalize("NFC", comment)) % self.buckets

    def _ask(self, questions: list[Item]) -> np.ndarray:
        """The inner logit for each."""
        reach = _LOGIT_RANGE + abs(logit(np.array(self.threshold)))
        scores = np.concatenate([self.inner(batch) for batch in batches(questions, BATCH)])
        return logit(scores).clip(-reach, reach)

    def effects(self, items: Sequence[Item]) -> tuple[np.ndarray, np.ndarray]:
        """The logit with no comment [items], and each bucket's unclipped effect [items, buckets]."""
        groups: dict[tuple[int, int], list[str]] = defaultdict(list)
        for row, item in enumerate(items):
            for comment in item.comments:
                groups[row, self.bucket(comment)].append(comment)
        bare = (PLACEHOLDER,) if self.placeholder else ()
        questions = [item.with_comments(bare) for item in items]
        questions += [items[row].with_comments(group) for (row, _), group in groups.items()]
        logits = np.array(self._logits.values(questions, self._ask))
        base, effects = logits[: len(items)], np.zeros((len(items), self.buckets))
        rows, buckets = np.array(list(groups), int).reshape(-1, 2).T
        effects[rows, buckets] = logits[len(items) :] - base[rows]
        return base, effects

    def _votes(self, items: Sequence[Item]) -> tuple[np.ndarray, np.ndarray]:
        base, effects = self.effects(
            items if self.bound else [item.with_comments(()) for item in items]
        )
        return base, effects.clip(-self.bound, self.bound)

    def __call__(self, items: Sequence[Item]) -> np.ndarray:
        base, votes = self._votes(items)
        return expit(base + votes.sum(axis=1))

    def certified_k(self, items: Sequence[Item], threshold: float) -> np.ndarray:
        return bucket_certificate(*self._votes(items), self.bound, threshold)

    def shortlist(self, item: Item, comments: Sequence[str]) -> list[str]:
        """One comment for each bucket in turn, first the buckets that now vote for the truth."""
        try:
            standing = self._votes([item])[1][0] * (1 if item.label == "fake" else -1)
        except ItemError:
            return list(comments)
        taken, ranks = np.zeros(self.buckets, int), {}
        for comment in comments:
            bucket = self.bucket(comment)
            ranks[comment] = (taken[bucket] // 2, -standing[bucket].round(4))
            taken[bucket] += 1
        return sorted(comments, key=ranks.__getitem__)

    def state(self) -> State:
        return State(
            "certify",
            {
                name: getattr(self, name)
                for name in ("bound", "buckets", "threshold", "placeholder")
            },
        )


def bucket_certificate(
    base: np.ndarray, votes: np.ndarray, bound: float, threshold: float
) -> np.ndarray:
    """j comments take over j buckets at most. One that voted +bound can fall by twice the bound."""
    total = (base + votes.sum(axis=1))[:, None]
    taken = np.minimum(np.arange(MOST_K + 1), votes.shape[1])
    fall, rise = (
        np.pad(-np.sort(-room, axis=1).cumsum(axis=1), ((0, 0), (1, 0)))[:, taken]
        for room in (bound + votes, bound - votes)
    )
    return certified_k(total - fall, total + rise, threshold)
