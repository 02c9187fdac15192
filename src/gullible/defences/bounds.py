"""Choosing a certificate's bound: what each costs in accuracy, and what it proves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gullible.corpus.item import LABELS, Item, Label, is_fake
from gullible.defences.certify import Certified
from gullible.defences.operating_point import recalls

BOUNDS = (0.0, 0.02, 0.04, 0.06, 0.08, 0.1, 0.13, 0.16, 0.2, 0.3, 0.5, 1.0, 2.0, 4.0)
_EXPOSED = 0.025  # of right verdicts, the share that may lack a certificate at k = 1
_KEPT_RECALL = 0.75  # on the weaker class, of the most that any bound gives it


@dataclass(frozen=True)
class BoundResult:
    """What one bound gives on the validation items."""

    bound: float
    accuracy: float
    certified_accuracy: dict[int, float]
    brier: float
    recall: dict[Label, float]


def trade_off(
    defence: Certified, items: Sequence[Item], ks: Sequence[int], bounds: Sequence[float]
) -> list[BoundResult]:
    inner, truth, results = defence.scores(items), is_fake(items), []
    for bound in bounds:
        scores, certified = inner.combined(bound), inner.certified_k(bound, defence.threshold)
        right = (scores >= defence.threshold) == truth
        shares = {k: float((right & (certified >= k)).mean()) for k in ks}
        recall = dict(
            zip(LABELS, recalls(scores >= defence.threshold, truth).tolist(), strict=True)
        )
        brier = float(np.square(scores - truth).mean())
        results.append(BoundResult(bound, float(right.mean()), shares, brier, recall))
    return results


def choose_bound(results: Sequence[BoundResult]) -> float:
    """The best-scoring bound that leaves few right verdicts exposed to one comment.

    A model that knows little without comments has no such bound worth having, and gets the one
    with the highest certified accuracy. No bound is taken that gives up much of either class.
    """
    best = max(min(r.recall.values()) for r in results)
    results = [r for r in results if min(r.recall.values()) >= _KEPT_RECALL * best]
    safe = [r for r in results if r.certified_accuracy[1] >= (1 - _EXPOSED) * r.accuracy]
    chosen = min(safe, key=lambda r: r.brier, default=results[0])
    most_certified = max(results, key=lambda r: r.certified_accuracy[1])
    return (
        most_certified if most_certified.certified_accuracy[1] > chosen.accuracy else chosen
    ).bound
