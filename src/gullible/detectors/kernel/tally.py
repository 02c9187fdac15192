"""From a post's logit and its comments' votes to one logit, whose worst case is known exactly.

    logit = slope * post + crowd(n) + weight * sum(votes) / (n + prior)

Each of the n votes lies between -1 and 1, and `crowd` is a fitted curve of the comment count.
`docs/certificate.md` has the proof.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import optimize
from scipy.special import expit

from gullible.hardware import one_blas_thread

CAUTION = 0.5  # the share of the loss that is taken under the worst change of comments
_KNOTS = np.log1p([0, 1, 3, 8, 20, 60, 200])
_PRIORS = (5, 20, 80)
_STIFFNESS = 2.0  # the penalty on steps of the crowd curve


@dataclass(frozen=True)
class Ballots:
    """The votes on some items, one item's after another's."""

    votes: np.ndarray
    counts: np.ndarray

    @cached_property
    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def totals(self) -> np.ndarray:
        return np.bincount(self.owners, self.votes, len(self.counts))

    def of(self, chosen: np.ndarray) -> Ballots:
        return Ballots(self.votes[chosen[self.owners]], self.counts[chosen])

    def without_strongest(self, sign: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        """[items, 0..most] counts, and totals times `sign`, less the r votes that most favour it."""
        favour = self.votes * sign[self.owners]
        sums = np.append(0, favour[np.lexsort((-favour, self.owners))].cumsum())
        ends, counts = self.counts.cumsum()[:, None], self.counts[:, None]
        left = (counts - np.arange(most + 1)).clip(0)
        return left, sums[ends] - sums[ends - left]


@dataclass(frozen=True)
class VoteTally:
    crowd: Sequence[float] = (0.0,) * len(_KNOTS)  # at each knot; straight in log(1 + n) between
    weight: float = 0.0
    prior: int = _PRIORS[0]
    slope: float = 1.0

    @property
    def reads_comments(self) -> bool:
        return bool(self.weight or np.ptp(self.crowd))

    def crowd_of(self, counts: np.ndarray) -> np.ndarray:
        return np.interp(np.log1p(counts), _KNOTS, self.crowd)

    def comment_logits(self, ballots: Ballots) -> np.ndarray:
        share = self.weight / (ballots.counts + self.prior)
        return self.crowd_of(ballots.counts) + share * ballots.totals

    def worst_comment_logits(self, ballots: Ballots, sign: np.ndarray, most: int) -> np.ndarray:
        """[items, 0..most]: as far against `sign` as up to j added and removed comments take them."""
        counts, totals = ballots.without_strongest(sign, most)
        sizes = np.arange(counts.max(initial=0) + most + 1)
        crowd, share = self.crowd_of(sizes), self.weight / (sizes + self.prior)
        worst = np.full(counts.shape, np.inf)
        for removed in range(min(most, counts.max(initial=0)) + 1):
            added = np.arange(most + 1 - removed)
            size = counts[:, removed, None] + added
            margins = sign[:, None] * crowd[size] + share[size] * (totals[:, removed, None] - added)
            np.minimum(worst[:, removed:], margins, out=worst[:, removed:])
        return sign[:, None] * np.minimum.accumulate(worst, axis=1)

    def rescaled(self, slope: float, comments: float, offset: float) -> Self:
        """With this slope, the comments' part of the logit times `comments`, and `offset` added."""
        crowd = [comments * knot + offset for knot in self.crowd]
        return replace(self, crowd=crowd, weight=comments * self.weight, slope=slope)

    @classmethod
    def fit(cls, post: np.ndarray, ballots: Ballots, truth: np.ndarray, k: int) -> Self:
        """On held-out logits and votes, against clean threads and the worst k changes both."""
        sign = np.where(truth, 1, -1)
        counts, totals = ballots.without_strongest(sign, k)
        changes = [(0, 0), *((removed, k - removed) for removed in sorted({0, k // 2, k}))]

        def design(knots: np.ndarray, removed: int, added: int, prior: int) -> np.ndarray:
            size = counts[:, removed] + added
            crowd = [sign * np.interp(np.log1p(size), _KNOTS, row) for row in knots]
            votes = (totals[:, removed] - added) / (size + prior)
            return np.column_stack([*crowd, votes, sign * post])

        # Comments are read, and their count, only where they pay for their parameters (Schwarz's criterion).
        def criterion(tally: Self, parameters: int) -> float:
            margins = sign * (tally.slope * post + tally.comment_logits(ballots))
            return np.logaddexp(0, -margins).sum() + parameters / 2 * np.log(len(truth))

        candidates = [(criterion(cls(), 0), cls())]
        for knots in (
            np.ones((1, len(_KNOTS))),
            np.eye(len(_KNOTS)),
        ):  # a flat curve, or a free one
            start, fits = np.eye(len(knots) + 2)[-1], []
            steps = _STIFFNESS**0.5 * np.diff(np.eye(len(knots), len(start)), axis=0)
            penalty = np.vstack([steps, np.diag([0] * len(knots) + [0.01, 1])])
            for prior in _PRIORS:
                designs = np.array([design(knots, *change, prior) for change in changes])
                loss, (*crowd, weight, slope) = robust_logistic(designs, CAUTION, start, penalty, 2)
                fits.append((loss, cls((crowd @ knots).tolist(), weight, prior, slope)))
            best = min(fits, key=lambda fit: fit[0])[1]
            candidates.append((criterion(best, len(knots) + 1), best))
        return min(candidates, key=lambda candidate: candidate[0])[1]


def robust_logistic(
    designs: np.ndarray, caution: float, start: np.ndarray, penalty: np.ndarray, positive: int
) -> tuple[float, list[float]]:
    """Adversarially trained logistic regression: its loss and weights.

    `designs` is [scenarios, items, features], times each item's sign; the first scenario is the
    clean one. A share `caution` of the loss is taken under each item's worst. The penalty is
    |penalty @ (weights - start)|^2, and the last `positive` weights cannot be negative.
    """
    items = np.arange(designs.shape[1])
    shares = np.repeat([1 - caution, caution], len(items))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        design = np.vstack([designs[0], designs[(designs @ weights).argmin(axis=0), items]])
        margins, away = design @ weights, penalty @ (weights - start)
        value = shares @ np.logaddexp(0, -margins) + away @ away
        return value, 2 * away @ penalty - (shares * expit(-margins)) @ design

    bounds = [(None, None)] * (len(start) - positive) + [(0, None)] * positive
    with one_blas_thread():
        best = optimize.minimize(loss, start, jac=True, bounds=bounds)
    return float(best.fun), best.x.tolist()
