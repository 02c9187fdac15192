"""A certificate around any detector, with no retraining. `docs/certificate.md` has the proof.

    logit = logit f(post alone) + sum over buckets of clip(logit f(post, bucket) - logit f(post alone))

A comment's own text picks its bucket, so one comment, added or removed, can change only one bucket's vote.
The argument is that of partition aggregation (Levine and Feizi 2021) and RobustRAG (Xiang et al. 2024).
"""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.special import expit

from gullible.corpus.item import Item, Reply
from gullible.defences.answers import (
    Answers,
    clipped_logit,
    needs_placeholder,
    post_alone,
    with_only,
)
from gullible.detectors.certificate import MOST_K, certified_k
from gullible.detectors.protocol import Detector
from gullible.detectors.scoring import TOLERANCE
from gullible.errors import ItemError
from gullible.seeds import stable_hash
from gullible.storage.folders import State


class Certified:
    def __init__(
        self, inner: Detector, bound: float, buckets: int, threshold: float, placeholder: bool
    ) -> None:
        self.inner, self.bound, self.buckets = inner, bound, buckets
        self.threshold, self.placeholder = threshold, placeholder
        self.most_calls = 1 + buckets
        self._answers = Answers()

    def __copy__(self) -> Certified:
        """A copy remembers nothing, so it asks the model afresh."""
        return Certified(self.inner, self.bound, self.buckets, self.threshold, self.placeholder)

    @classmethod
    def around(
        cls, inner: Detector, samples: Sequence[Item], buckets: int, threshold: float
    ) -> Self:
        """With a bound of zero. A model that cannot take an empty comment list gets a placeholder."""
        return cls(inner, 0.0, buckets, threshold, needs_placeholder(inner, samples))

    def bucket(self, comment: str) -> int:
        return stable_hash(unicodedata.normalize("NFC", comment)) % self.buckets

    def scores(self, items: Sequence[Item]) -> BucketScores:
        groups: dict[tuple[int, int], list[Reply]] = defaultdict(list)
        for row, item in enumerate(items):
            for reply in item.replies:
                groups[row, self.bucket(reply.text)].append(reply)
        posts = [post_alone(item, self.placeholder) for item in items]
        threads = [with_only(items[row], group) for (row, _), group in groups.items()]
        scores, errors = self._answers(self.inner, posts, threads)
        if errors and min(errors) < len(items):
            raise ItemError(errors[min(errors)])
        # A bucket on which the model raises abstains, or one comment could take the verdict away.
        buckets = np.full((len(items), self.buckets), np.nan)
        buckets[tuple(np.array(list(groups), int).reshape(-1, 2).T)] = scores[len(items) :]
        return BucketScores(scores[: len(items)], buckets, self.threshold)

    def _needed_scores(self, items: Sequence[Item]) -> BucketScores:
        """With a bound of zero no bucket can vote, so none is scored."""
        return self.scores(items if self.bound else [item.with_comments(()) for item in items])

    def __call__(self, items: Sequence[Item]) -> np.ndarray:
        return self._needed_scores(items).combined(self.bound)

    def certified_k(self, items: Sequence[Item], threshold: float) -> np.ndarray:
        return self._needed_scores(items).certified_k(self.bound, threshold)

    def shortlist(self, item: Item, comments: Sequence[str]) -> list[str]:
        """One comment for each bucket in turn, first the buckets that now vote for the truth."""
        try:
            standing = self._needed_scores([item]).parts(self.bound)[1][0] * (
                1 if item.label == "fake" else -1
            )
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


@dataclass(frozen=True)
class BucketScores:
    """The inner model's scores with no comment [items], and on each bucket [items, buckets]."""

    base: np.ndarray
    buckets: np.ndarray  # NaN for one that is empty or abstains
    threshold: float

    def parts(self, bound: float, error: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """The base logit and the votes, with every score moved by `error` in the way that adds to them."""
        logits = partial(clipped_logit, threshold=self.threshold)
        effects = logits(self.buckets + error) - logits(self.base - error)[:, None]
        return logits(self.base + error), np.nan_to_num(effects).clip(-bound, bound)

    def combined(self, bound: float) -> np.ndarray:
        base, votes = self.parts(bound)
        return expit(base + votes.sum(axis=1))

    def certified_k(self, bound: float, threshold: float) -> np.ndarray:
        """j added or removed comments take over j buckets at most. One that voted +bound can fall by twice the bound.

        It holds though any score be off by TOLERANCE, which near 0 or 1 is much in logits.
        """
        taken, extremes = np.minimum(np.arange(MOST_K + 1), self.buckets.shape[1]), []
        for sign in (-1, 1):
            base, votes = self.parts(bound, sign * TOLERANCE)
            room = -np.sort(sign * votes - bound, axis=1).cumsum(axis=1)
            moved = np.pad(room, ((0, 0), (1, 0)))[:, taken]
            extremes.append((base + votes.sum(axis=1))[:, None] + sign * moved)
        return certified_k(extremes[0], extremes[1], threshold)
