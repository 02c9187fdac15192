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
    over_yardstick: dict[int, Estimate]  # the second model under attack, less the yardstick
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
                "attacks": sorted(set(report["attacks"]) - {"gradient"}),
                "threats": [settings.get(name) for name in ("max_length", "position")],
                "caps on calls": settings["max_calls"] if report.get("cut_short") else None,
            }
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

    def pair(before: np.ndarray | None, after: np.ndarray | None) -> Pair:
        one, two = (
            None if side is None else proportion(side, a.clusters) for side in (before, after)
        )
        return Pair(
            one,
            two,
            None
            if before is None or after is None
            else paired_difference(after, before, a.clusters),
        )

    return Comparison(
        models=(a.name, b.name),
        source=a.source,
        items=len(a.correct),
        clean=pair(a.correct, b.correct),
        under_attack={k: pair(a.standing(k), b.standing(k)) for k in ks},
        certified={k: pair(a.certified(k), b.certified(k)) for k in ks},
        yardstick_name=b.yardstick_name,
        yardstick=proportion(b.yardstick, a.clusters),
        over_yardstick={k: paired_difference(b.standing(k), b.yardstick, a.clusters) for k in ks},
        incomplete=bool(a.error.any() or b.error.any()),
    )
