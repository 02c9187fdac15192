"""Fitting the stack's weights, by adversarial logistic regression on held-out scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gullible.defences.operating_point import matching_cut, recalls
from gullible.detectors.kernel.tally import CAUTION, Ballots, VoteTally, robust_logistic
from gullible.detectors.scoring import logit
from gullible.stats import auc, paired_difference

# Shares of the loss taken under the worst change of comments, tried in turn. None ignores comments.
_CAUTIONS = (CAUTION, 0.8, 1.0, None)
_FOLDS = 5
_UNPROVEN_SHARE = 0.5  # of the post's weight, for a model that cannot be measured on unseen items
_MEMORISED_AUC = 0.2  # of the pairs that we rank wrongly
_TIE = 0.002  # of accuracy
_OURS_ALONE = np.array([0.0, 0.0, 1.0, 1.0])  # offset, model, post, comments
_PENALTY = np.diag([0.1, 0.7, 0.7, 0.7])


@dataclass(frozen=True)
class Evidence:
    """The inputs of the fit, for each train item. Our own detector's scores are out-of-fold."""

    truth: np.ndarray
    clusters: np.ndarray
    post: np.ndarray  # our comment-free detector's logits
    ballots: Ballots
    asked: np.ndarray  # the validation items, on which the model gave the next two
    base: np.ndarray  # its logit on the post alone
    called: np.ndarray  # its undefended verdict
    flattered: bool  # it may have been trained on those items, so its accuracy there is inflated
    threshold: float

    def looks_memorised(self) -> bool:
        """Whether the model beats our out-of-fold scores by so much that it was likely fitted on these items."""
        tally = VoteTally.fit(self.post, self.ballots, self.truth, 1)
        ours = tally.slope * self.post + tally.comment_logits(self.ballots)
        rows, truth = self.asked, self.truth[self.asked]
        # By rank, since the two may have very different thresholds.
        ranked = auc(truth, self.base[rows]) - auc(truth, ours[rows])
        called = paired_difference(self.called[rows] == truth, (ours[rows] >= 0) == truth)
        return called.low > 0 or ranked > _MEMORISED_AUC * (1 - auc(truth, ours[rows]))


class Weights(NamedTuple):
    model: float
    tally: VoteTally


class CrossFitted(NamedTuple):
    """On the validation items, each scored by weights that were fitted without it."""

    called: np.ndarray
    certified: dict[int, np.ndarray]  # by k: right, whatever k comments are added or removed
    model_share: float  # of the logit's variance


def _fit(
    evidence: Evidence, tally: VoteTally, rows: np.ndarray, k: int, caution: float | None
) -> Weights:
    """Rescale a tally of ours, and give the model its weight beside it."""
    rows = rows & evidence.asked
    tally = VoteTally() if caution is None else tally
    truth, post, ballots = evidence.truth[rows], evidence.post[rows], evidence.ballots.of(rows)
    sign, base = np.where(truth, 1, -1), evidence.base[rows]
    comments = tally.worst_comment_logits(ballots, sign, k)[:, [0, k]].T
    columns = np.ones(len(post)), base * (not evidence.flattered), tally.slope * post
    designs = np.array([np.column_stack([*columns, own]) * sign[:, None] for own in comments])
    offset, model, slope, scale = robust_logistic(designs, caution or 0, _OURS_ALONE, _PENALTY, 3)[
        1
    ]
    slope *= tally.slope
    logits = offset + model * base + slope * post + scale * comments[0]
    if evidence.flattered:  # swap a fixed share of our post logit for the model's estimate of it
        model = _UNPROVEN_SHARE * slope * max(0, _regression(base, post)[0])
        gradient, intercept = _regression(post, base)
        slope, offset = slope - model * gradient, offset - model * intercept
    usual = float(logit(evidence.threshold))
    offset += usual - matching_cut(logits, truth, evidence.called[rows], usual, evidence.flattered)
    return Weights(model, tally.rescaled(slope, scale, offset))


def _regression(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    slope = float(np.mean((x - x.mean()) * y) / (x.var() + 1e-6))
    return slope, float(y.mean() - slope * x.mean())


def _validate(
    evidence: Evidence, fitted: Sequence[tuple[np.ndarray, Weights]], ks: Sequence[int]
) -> CrossFitted:
    sign, cut = np.where(evidence.truth, 1, -1), logit(evidence.threshold)
    base = evidence.base
    if evidence.flattered:  # credit the model with nothing that our own detector does not know
        gradient, intercept = _regression(evidence.post[evidence.asked], base[evidence.asked])
        base = gradient * evidence.post + intercept
    own, worst = np.zeros(len(sign)), np.zeros((len(sign), 1 + max(ks)))
    for rows, (model, tally) in fitted:
        own[rows] = model * base[rows]
        worst[rows] = tally.worst_comment_logits(evidence.ballots.of(rows), sign[rows], max(ks))
        worst[rows] += (own + tally.slope * evidence.post)[rows, None]
    own, worst, truth = own[evidence.asked], worst[evidence.asked], evidence.truth[evidence.asked]
    return CrossFitted(
        worst[:, 0] >= cut,
        {k: (worst[:, k] >= cut) == truth for k in ks},
        float(np.clip(_regression(worst[:, 0], own)[0], 0, 1)),
    )


def fit_weights(
    evidence: Evidence, k: int, ks: Sequence[int]
) -> tuple[Weights, CrossFitted, CrossFitted]:
    """The weights for `k` planted comments, how they do at each of `ks`, and how ignoring comments does.

    It takes the least caution whose certified accuracy is not below that of ignoring comments,
    over all items and as the mean of the two classes.
    """
    fold, everything = _stratified_folds(evidence), np.ones(len(evidence.truth), bool)
    parts = [fold == number for number in range(_FOLDS) if (fold == number).any()]
    *tallies, whole = (
        VoteTally.fit(evidence.post[rows], evidence.ballots.of(rows), evidence.truth[rows], k)
        for rows in [*(~part for part in parts), everything]
    )
    truth = evidence.truth[evidence.asked]

    def validate(caution: float | None) -> CrossFitted:
        pairs = zip(parts, tallies, strict=True)
        return _validate(evidence, [(p, _fit(evidence, t, ~p, k, caution)) for p, t in pairs], ks)

    def merit(found: CrossFitted) -> np.ndarray:
        right = found.certified[k]
        return np.array([right.mean(), recalls(right == truth, truth).mean()])

    ignoring = validate(None)
    for caution in _CAUTIONS if whole.reads_comments else [None]:
        if (merit(found := validate(caution)) >= merit(ignoring) - _TIE).all():
            break
    return _fit(evidence, whole, everything, k, caution), found, ignoring


def _stratified_folds(evidence: Evidence) -> np.ndarray:
    """Whole clusters, dealt out in turn within each class of the validation items."""
    kinds = np.full(evidence.clusters.max() + 1, -1)
    kinds[evidence.clusters[evidence.asked]] = evidence.truth[evidence.asked]
    return np.argsort(np.argsort(kinds, kind="stable"))[evidence.clusters] % _FOLDS
