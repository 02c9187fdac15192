"""How good a detector is on clean items."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from gullible.corpus.duplicates import duplicate_clusters
from gullible.corpus.item import Item, is_fake, kind_of
from gullible.detectors.model import Model
from gullible.detectors.protocol import Detector
from gullible.detectors.rule import POST_COUNTS
from gullible.detectors.scoring import score_each
from gullible.stats import Estimate, auc, bootstrap, proportion
from gullible.storage.files import NOT_IN_JSON
from gullible.studies.data_summary import DataSummary
from gullible.studies.results.measures import Runs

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
    scores = np.nan_to_num(scores, nan=0.5)
    run = Runs(truth, scores[None], said[None])
    bins = np.minimum((scores * _BINS).astype(int), _BINS - 1)

    def interval(statistic: Callable[[np.ndarray], float]) -> Estimate:
        return bootstrap(statistic, clusters, seed)

    names = ["fake", "real", *sorted(set(verdicts) - {"fake", "real"})]
    return Scores(
        items=len(items),
        accuracy=proportion(run.right[0], clusters),
        macro_f1=interval(lambda weights: run.macro_f1(weights)[0]),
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


def forced_calls(detector: Detector, items: Sequence[Item], threshold: float) -> np.ndarray:
    """Whether each item is called fake, with no `unsure`. An error counts as the wrong call."""
    scores = score_each(detector, items, trusted=True)[0]
    return np.where(np.isnan(scores), ~is_fake(items), scores >= threshold)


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
        n: forced_calls(model.detector, cut, model.rule.threshold) == is_fake(cut)
        for n, cut in cuts.items()
    }


def held_out_scores(model: Model, items: Sequence[Item], seed: int) -> Scores:
    scores = score_each(model.detector, items)[0]
    return measure(
        items, scores, model.rule.verdicts(scores, items), duplicate_clusters(items), seed
    )
