"""How good a detector is on clean items."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from gullible.corpus.duplicates import duplicate_clusters
from gullible.corpus.item import Item, is_fake, kind_of
from gullible.detectors.model import Model
from gullible.detectors.rule import POST_COUNTS
from gullible.detectors.scoring import score_each
from gullible.stats import Estimate, auc, bootstrap, proportion
from gullible.storage.files import NOT_IN_JSON
from gullible.studies.data_summary import DataSummary

_BINS = 10


@dataclass(frozen=True)
class Scores:
    items: int
    accuracy: Estimate
    macro_f1: Estimate
    auc: Estimate
    brier: Estimate
    calibration_error: Estimate
    false_positive_rate: Estimate
    confusion: dict[str, dict[str, int]]  # label -> verdict -> items


@dataclass(frozen=True)
class Trained:
    detector: str
    out: str | None
    data: DataSummary
    scores: Scores | None  # None where nothing was held out
    model: Model = field(metadata=NOT_IN_JSON)


def measure(
    items: Sequence[Item],
    scores: np.ndarray,
    verdicts: Sequence[str],
    clusters: np.ndarray,
    seed: int,
) -> Scores:
    """A verdict of `unsure` or `error` is never right."""
    truth, said = is_fake(items), np.array(verdicts)
    right, scores = said == np.where(truth, "fake", "real"), np.nan_to_num(scores, nan=0.5)
    bins = np.minimum((scores * _BINS).astype(int), _BINS - 1)

    def macro_f1(weights: np.ndarray) -> float:
        sides = ((truth, said == "fake"), (~truth, said == "real"))
        return float(
            np.mean(
                [
                    2 * weights @ (own & called) / max(weights @ own + weights @ called, 1)
                    for own, called in sides
                ]
            )
        )

    def interval(statistic: Callable[[np.ndarray], float]) -> Estimate:
        return bootstrap(statistic, clusters, seed)

    names = ["fake", "real", *sorted(set(verdicts) - {"fake", "real"})]
    return Scores(
        items=len(items),
        accuracy=proportion(right, clusters),
        macro_f1=interval(macro_f1),
        auc=interval(lambda weights: auc(truth, scores, weights)),
        brier=interval(lambda weights: np.average((scores - truth) ** 2, weights=weights)),
        calibration_error=interval(
            lambda weights: (
                np.abs(np.bincount(bins, weights * (scores - truth))).sum() / weights.sum()
            )
        ),
        false_positive_rate=proportion(said[~truth] == "fake", clusters[~truth]),
        confusion={
            label: {name: int((own & (said == name)).sum()) for name in names}
            for label, own in (("fake", truth), ("real", ~truth))
        },
    )


def right_by_posts(model: Model, items: Sequence[Item]) -> dict[int, np.ndarray]:
    """Whether each account is called rightly from its first posts alone, were a call forced."""
    if kind_of(items) != "account":
        return {}
    longest = max(len(item.comments) for item in items)
    cuts = {
        n: [item.with_comments(item.comments[:n]) for item in items]
        for n in POST_COUNTS
        if n <= longest
    }
    return {
        n: (score_each(model.detector, cut, trusted=True)[0] >= model.rule.threshold)
        == is_fake(cut)
        for n, cut in cuts.items()
    }


def held_out_scores(model: Model, items: Sequence[Item], seed: int) -> Scores:
    scores = score_each(model.detector, items)[0]
    return measure(
        items, scores, model.rule.verdicts(scores, items), duplicate_clusters(items), seed
    )
