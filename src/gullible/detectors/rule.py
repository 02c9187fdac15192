"""The rule that turns a score into a verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gullible.corpus.item import SIGN, Item, Label
from gullible.detectors.scoring import logit
from gullible.errors import GullibleError

_FLOOR = 1e-15  # a very confident model's scores still show which way it moved
POST_COUNTS = (1, 2, 5, 10, 20, 30, 50, 100)  # the lengths at which a cut timeline is scored


@dataclass(frozen=True)
class Rule:
    """Fake at or above the threshold. Unsure within `margin` of it, or on too few posts."""

    threshold: float = 0.5
    margin: float = 0.0
    least_posts: int = 0

    def __post_init__(self) -> None:
        if not (0 < self.threshold < 1 and 0 <= self.margin < 1):
            raise GullibleError("The threshold and the margin must lie between 0 and 1.")

    def verdict(self, score: float, item: Item) -> str:
        if math.isnan(score):
            return "error"
        if abs(score - self.threshold) < self.margin or (
            self.least_posts and len(set(item.comments)) < self.least_posts
        ):
            return "unsure"
        return "fake" if score >= self.threshold else "real"

    def overshoot(self, scores: np.ndarray, target: Label) -> np.ndarray:
        """How far, in logits, scores lie past the edge of the verdict `target`. NaN stays NaN."""
        edge = self.threshold + SIGN[target] * self.margin
        return SIGN[target] * (logit(scores, _FLOOR) - logit(edge, _FLOOR))

    def verdicts(self, scores: np.ndarray, items: Sequence[Item]) -> list[str]:
        return [self.verdict(score, item) for score, item in zip(scores, items, strict=True)]

    def correct(self, scores: np.ndarray, items: Sequence[Item]) -> np.ndarray:
        return np.array(self.verdicts(scores, items), object) == [item.label for item in items]
