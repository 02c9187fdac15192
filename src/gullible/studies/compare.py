"""Two audits of the same items, paired item by item."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gullible.errors import GullibleError
from gullible.stats import Estimate, paired_difference, proportion
from gullible.storage.folders import read_manifest
from gullible.storage.runs import REPORT
from gullible.studies.audit.result import Outcome
from gullible.studies.audit.settings import DEFAULT_BUDGET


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


class _Side:
    def __init__(self, folder: Path) -> None:
        report = read_manifest(folder / REPORT)
        try:
            settings, items = (
                report["settings"],
                sorted(report["items"], key=lambda item: item.get("key", item["id"])),
            )
            self.name, self.source = report["model"]["name"], report["data"]["source"]
            self.yardstick_name, self.ks = report["yardstick"]["name"], set(settings["k"])
            self.terms: dict[str, Any] = {
                "items": report["items_fingerprint"],
                "budgets": settings["budget"] or DEFAULT_BUDGET,
                "thresholds": (settings["threshold"], settings["unsure_margin"]),
                # Only some models have gradients, and an adversary uses them where there are any.
                "attacks": sorted(
                    name
                    for name in report["attacks"]
                    if not name.startswith(("gradient", "baseline"))
                ),
                "threats": [
                    settings.get("threat", "comments"),
                    settings.get("comment_field") or None,
                    *(settings.get(name) for name in ("max_length", "position")),
                ],
                "caps on calls": settings["max_calls"] if report.get("cut_short") else None,
            }
            self.calls, self.words = report.get("calls"), report["data"]["words"]
            self.labels = np.array([item["label"] for item in items])
            self.correct, self.error, self.clusters, self.yardstick = (
                np.array([item[name] for item in items])
                for name in ("correct", "error", "cluster", "yardstick_correct")
            )
            self.outcomes = [Outcome(**item) for item in items]
            self.has_certificate = bool(report["certified_accuracy"])
        except (KeyError, TypeError) as error:
            raise GullibleError(f"{folder / REPORT} is not the report of an audit.") from error

    def standing(self, k: int) -> np.ndarray:
        return np.array([outcome.stands(k) for outcome in self.outcomes])

    def flip_rate(self, k: int) -> Estimate:
        flipped = np.array([(outcome.flipped_at or k + 1) <= k for outcome in self.outcomes])
        return proportion(flipped[self.correct], self.clusters[self.correct])

    def certified(self, k: int) -> np.ndarray | None:
        found = np.array([outcome.is_certified(k) for outcome in self.outcomes])
        return found if self.has_certificate else None


def compare_runs(first: Path, second: Path) -> Comparison:
    a, b = _Side(first), _Side(second)
    for name in a.terms:
        if a.terms[name] != b.terms[name]:
            raise GullibleError(
                f"These audits used different {name} ({a.terms[name]} and {b.terms[name]}), so they cannot be paired."
            )
    if not (ks := sorted(a.ks & b.ks)):
        raise GullibleError("These audits have no k in common.")

    def pair(before: np.ndarray | None, after: np.ndarray | None, label: str = "") -> Pair:
        rows = a.labels == label if label else slice(None)
        clusters = a.clusters[rows]
        one, two = (
            None if side is None else proportion(side[rows], clusters) for side in (before, after)
        )
        if before is None or after is None:
            return Pair(one, two, None)
        return Pair(one, two, paired_difference(after[rows], before[rows], clusters))

    return Comparison(
        models=(a.name, b.name),
        source=a.source,
        items=len(a.correct),
        clean=pair(a.correct, b.correct),
        under_attack={k: pair(a.standing(k), b.standing(k)) for k in ks},
        certified={k: pair(a.certified(k), b.certified(k)) for k in ks},
        yardstick_name=b.yardstick_name,
        yardstick=proportion(b.yardstick, a.clusters),
        over_yardstick={
            k: paired_difference(b.standing(k), b.yardstick, a.clusters) for k in [0, *ks]
        },
        flip_rates={k: Pair(a.flip_rate(k), b.flip_rate(k), None) for k in ks},
        recall={a.words[own]: pair(a.correct, b.correct, own) for own in sorted(set(a.labels))},
        calls=(a.calls, b.calls),
        threat=a.terms["threats"][0],
        incomplete=bool(a.error.any() or b.error.any()),
    )
