"""Two audits of the same items, paired item by item."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gullible.errors import GullibleError
from gullible.stats import Estimate, paired_difference, proportion
from gullible.studies.audit.result import Outcome
from gullible.studies.audit.stored import StoredAudit


@dataclass(frozen=True)
class Pair:
    """One share of all items. A side is None where its model has no certificate."""

    before: Estimate | None
    after: Estimate | None
    change: Estimate | None


@dataclass(frozen=True)
class Comparison:
    models: tuple[str, str]
    source: str
    items: int
    clean: Pair
    under_attack: dict[int, Pair]
    certified: dict[int, Pair]
    yardstick_name: str
    yardstick: Estimate
    over_yardstick: dict[int, Estimate]  # the second model less the yardstick; at k = 0, clean
    flip_rates: dict[int, Pair]  # each of its own model's right verdicts, so they are not paired
    recall: dict[str, Pair]  # clean, by the data's name for each class
    calls: tuple[int | None, int | None]  # of each audit; release 0.1.0 did not count them
    threat: str
    incomplete: bool


def _terms(audit: StoredAudit, capped: bool) -> dict[str, Any]:
    """What two audits must share to be paired."""
    settings = audit.settings
    return {
        "items": audit.items_fingerprint,
        "budgets": settings.queries,
        "thresholds": (settings.threshold, settings.unsure_margin),
        # Only some models have gradients, and an adversary uses them where there are any.
        "attacks": sorted(n for n in audit.attacks if not n.startswith(("gradient", "baseline"))),
        "threats": settings.threat_terms,
        # A cap that stopped no attack in either audit made no difference.
        "caps on calls": settings.max_calls if capped else None,
    }


def _flip_rate(outcomes: Sequence[Outcome], k: int) -> Estimate:
    """As in the audit, an item on which the model raised counts only if it flipped."""
    counted = [o for o in outcomes if o.correct and (o.flips(k) or not o.error)]
    return proportion(
        np.array([o.flips(k) for o in counted]), np.array([o.cluster for o in counted])
    )


def compare_runs(first: Path, second: Path) -> Comparison:
    a, b = StoredAudit.read(first), StoredAudit.read(second)
    capped = bool(a.cut_short or b.cut_short)
    for (name, ours), theirs in zip(
        _terms(a, capped).items(), _terms(b, capped).values(), strict=True
    ):
        if ours != theirs:
            raise GullibleError(
                f"These audits used different {name} ({ours} and {theirs}), so they cannot be paired."
            )
    if not (ks := sorted({*a.settings.k} & {*b.settings.k})):
        raise GullibleError("These audits have no k in common.")
    before, after = a.outcomes, b.paired_with(a.outcomes)
    clusters, labels = np.array([o.cluster for o in before]), np.array([o.label for o in before])
    yardstick = np.array([o.yardstick_correct for o in after])

    def pair(holds: Callable[[Outcome, int], bool], k: int, label: str = "") -> Pair:
        rows = labels == label if label else slice(None)
        one, two = (np.array([holds(o, k) for o in side])[rows] for side in (before, after))
        own = clusters[rows]
        return Pair(proportion(one, own), proportion(two, own), paired_difference(two, one, own))

    def certified(k: int) -> Pair:
        both, one, two = pair(Outcome.is_certified, k), a.has_certificate, b.has_certificate
        return (
            both
            if one and two
            else Pair(both.before if one else None, both.after if two else None, None)
        )

    def correct(label: str = "") -> Pair:
        return pair(lambda outcome, _: outcome.correct, 0, label)

    return Comparison(
        models=(a.model, b.model),
        source=a.data.source,
        items=len(before),
        clean=correct(),
        under_attack={k: pair(Outcome.stands, k) for k in ks},
        certified={k: certified(k) for k in ks},
        yardstick_name=b.yardstick,
        yardstick=proportion(yardstick, clusters),
        over_yardstick={
            k: paired_difference(np.array([o.stands(k) for o in after]), yardstick, clusters)
            for k in [0, *ks]
        },
        flip_rates={k: Pair(_flip_rate(before, k), _flip_rate(after, k), None) for k in ks},
        recall={a.data.words[label]: correct(label) for label in sorted(set(labels))},
        calls=(a.calls, b.calls),
        threat=a.settings.threat,
        incomplete=any(o.error for o in (*before, *after)),
    )
