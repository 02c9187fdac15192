"""Scoring that survives an item on which the model raises, and that checks it can be repeated."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from gullible.corpus.item import Item
from gullible.detectors.protocol import Defence, Detector, layers
from gullible.errors import IncompleteError, ItemError, ModelError

BATCH = 512
_TRIAL = 64  # items in the first batch of a model that is not yet known to work
TOLERANCE = 1e-4  # two scores of one item may differ by this much, through float rounding
REPEAT_TOLERANCE = 2e-3  # and by this much where the model computes in half precision
_HOPELESS = 25  # failures with not one success: the model is at fault, and not the items

# Scores, with NaN where the model raised; and the message for each of those places.
Scored = tuple[np.ndarray, dict[int, str]]


class FailedAnswers(ItemError):
    """Some items of a batch got no score. It carries the rest, so that none is paid for twice."""

    def __init__(self, scores: ArrayLike, errors: Mapping[int, str]) -> None:
        super().__init__(errors[min(errors)])
        self.scores, self.errors = np.array(scores, float), dict(errors)
        self.scores[list(errors)] = np.nan

    def __reduce__(self) -> tuple[type[FailedAnswers], Scored]:
        return FailedAnswers, (self.scores, self.errors)


class InterruptedBatchError(IncompleteError):
    """A server stopped answering within a batch. `scores` has what it gave until then, by row."""

    def __init__(self, message: str, scores: Mapping[int, float] | None = None) -> None:
        super().__init__(message)
        self.scores = dict(scores or {})


def logit(scores: ArrayLike, floor: float = 1e-6) -> np.ndarray:
    """Finite even for scores of exactly 0 and 1."""
    return special.logit(np.clip(scores, floor, 1 - floor))


def score_each(detector: Detector, items: Sequence[Item], trusted: bool = False) -> Scored:
    """A batch on which the model raises is bisected, down to the items at fault.

    Unless it is `trusted`, having worked before, a model that fails on everything is refused.
    """
    stack = layers(detector)
    if not getattr(stack[-1], "copies_items", False):
        items = [item.as_input() for item in items]
    # Through any other defence, `FailedAnswers` would hold the undefended model's scores.
    own_failures = not isinstance(stack[0], Defence) or hasattr(stack[0], "reports_failures")
    scores, errors = np.full(len(items), np.nan), dict[int, str]()
    starts = [0, *range(BATCH if trusted else _TRIAL, len(items), BATCH)] if items else []
    spans = list(itertools.pairwise([*starts, len(items)]))[::-1]
    while spans:
        start, stop = spans.pop()
        try:
            scores[start:stop] = detector(items[start:stop])
        except ItemError as error:
            if own_failures and isinstance(error, FailedAnswers):
                scores[start:stop] = error.scores
                errors |= {start + row: text for row, text in sorted(error.errors.items())}
            elif stop - start > 1:
                spans += [((start + stop) // 2, stop), (start, (start + stop) // 2)]
            else:
                errors[start] = str(error)
            if not trusted and len(errors) >= min(_HOPELESS, len(items)) and np.isnan(scores).all():
                raise ModelError(f"{errors[0]}\nIt failed on every item tried.") from error
    return scores, errors


def require_repeatable(
    detector: Detector,
    items: Sequence[Item],
    scores: np.ndarray,
    tolerance: float = REPEAT_TOLERANCE,
) -> float:
    """Refuse a model whose scores change from call to call, or with an item's batch mates.

    Returns the most that any of these scores did change.
    """
    rows, noise = np.flatnonzero(~np.isnan(scores))[::-1], 0.0
    for part in (rows[:-1], rows[-1:]):
        again = score_each(detector, [items[row] for row in part.tolist()], trusted=True)[0]
        moved: np.ndarray = again - scores[part]
        gaps = np.abs(moved)
        if (noise := np.nanmax([noise, *gaps])) > tolerance:
            raise ModelError(
                f"The model's output is random, or depends on an item's batch mates: item "
                f"{items[int(part[np.nanargmax(gaps)])].id!r} scored {noise:.2g} apart on two calls. "
                "Switch off dropout and sampling, and normalise nothing across a batch."
            )
    return float(noise)
