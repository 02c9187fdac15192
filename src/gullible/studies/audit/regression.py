"""`--baseline`: an earlier audit's flips are replayed, and its items paired with this one's."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from gullible.attacks.metadata import REPLAYED
from gullible.attacks.plans import Attempt, Change, Plan
from gullible.corpus.item import LABELS, POSITIONS, Item, items_fingerprint
from gullible.errors import GullibleError
from gullible.stats import paired_difference
from gullible.storage.folders import read_manifest
from gullible.storage.runs import REPORT
from gullible.studies.audit.result import AccuracyChange, Outcome, Regression
from gullible.studies.audit.settings import DEFAULT_BUDGET, Settings

EXAMPLES = "examples.jsonl"
_THREAT_MODEL = ("threat", "max_length", "position", "comment_field")


@dataclass(frozen=True)
class EarlierFlips:
    """An attack that tries again, on each item, what one attack of an earlier run tried."""

    changes: Mapping[str, Sequence[tuple[int, Change]]]  # by item id, each with its k

    def plans(self, items: Sequence[Item], k: int, budget: int) -> list[Plan]:
        return [(c for least, c in self.changes.get(item.id, ()) if least <= k) for item in items]


def _replays(attempts: Sequence[Attempt]) -> dict[str, EarlierFlips]:
    """What that run replayed itself is kept too, so a weakness that it had fixed is still tried."""
    changes: dict[str, dict[str, list[tuple[int, Change]]]] = defaultdict(lambda: defaultdict(list))
    for attempt in attempts:
        if attempt.flipped or attempt.unsure or attempt.attack.startswith(REPLAYED):
            own = changes[REPLAYED + attempt.attack.removeprefix(REPLAYED)][attempt.id]
            own.append((attempt.k, attempt.change))
            if attempt.elsewhere:
                place = POSITIONS[attempt.position == "first"]
                own.append((attempt.k, Change(tuple(attempt.elsewhere), place)))
    return {name: EarlierFlips(dict(own)) for name, own in changes.items()}


@dataclass(frozen=True)
class EarlierAudit:
    folder: Path
    settings: Mapping[str, Any]
    items_fingerprint: str
    outcomes: Sequence[Outcome]
    cut_short: Sequence[str]
    replays: dict[str, EarlierFlips]  # none from a redacted run

    @classmethod
    def read(cls, folder: Path) -> Self:
        report = read_manifest(folder / REPORT)
        try:
            settings = report["settings"]
            lines = [] if settings["redact"] else (folder / EXAMPLES).read_bytes().splitlines()
            return cls(
                folder,
                settings,
                report["items_fingerprint"],
                [Outcome(**item) for item in report["items"]],
                report.get("cut_short", ()),
                _replays([Attempt(**json.loads(line)) for line in lines]),
            )
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise GullibleError(f"{folder} does not hold a whole audit: {error}.") from error

    def require_comparable(self, settings: Settings, items: Sequence[Item]) -> None:
        """A weaker audit would make any model look no worse."""
        if self.items_fingerprint != items_fingerprint(sorted(items, key=lambda item: item.id)):
            raise GullibleError(
                f"{self.folder} tested other items. Give the same data, split, --limit and --seed, or audit the earlier model again."
            )
        differing = [
            name
            for name in _THREAT_MODEL
            if (self.settings.get(name, getattr(Settings, name)) or None)
            != (getattr(settings, name) or None)
        ]
        # Only some models have gradients.
        differing += ["attacks"] * bool(
            set(self.settings["attacks"]) - {*settings.attacks, "gradient"}
        )
        differing += ["k"] * (not set(self.settings["k"]) <= set(settings.k))
        differing += ["budget"] * (
            (self.settings["budget"] or DEFAULT_BUDGET) > (settings.budget or DEFAULT_BUDGET)
        )
        if differing:
            name = differing[0]
            flag = "-k" if name == "k" else f"--{name.replace('_', '-')}"
            raise GullibleError(
                f"{self.folder} was audited with another {flag} ({self.settings.get(name) or 'the default'}), so the two cannot be paired."
            )

    def _changes(self, outcomes: Sequence[Outcome]) -> Iterator[AccuracyChange]:
        earlier = {o.key or o.id: o for o in self.outcomes}
        pairs = [(earlier.get(o.key) or earlier[o.id], o) for o in outcomes]
        for k in (0, *self.settings["k"]):
            for label in (None, *LABELS):
                if own := [pair for pair in pairs if label in (None, pair[1].label)]:
                    right = np.array(
                        [[o.stands(k) if k else o.correct for o in pair] for pair in own]
                    )
                    clusters = np.array([now.cluster for _, now in own])
                    change = paired_difference(right[:, 1], right[:, 0], clusters)
                    before, after = right.mean(axis=0).tolist()
                    yield AccuracyChange(k, label, before, after, change)

    def compared(self, outcomes: Sequence[Outcome], cut_short: Sequence[str]) -> Regression:
        weaker = sorted({*cut_short} - {*self.cut_short, REPLAYED.rstrip(":")})
        return Regression(list(self._changes(outcomes)), not self.settings["redact"], weaker)
