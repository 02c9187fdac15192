"""`--baseline`: an earlier audit's flips are replayed, and its items paired with this one's."""

import itertools
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from gullible.attacks.metadata import REPLAYED
from gullible.attacks.plans import Attempt, Change, Plan
from gullible.corpus.item import LABELS, POSITIONS, Item, items_fingerprint
from gullible.errors import GullibleError
from gullible.stats import paired_difference
from gullible.studies.audit.result import AccuracyChange, Outcome, Regression
from gullible.studies.audit.settings import Settings
from gullible.studies.audit.stored import StoredAudit

EXAMPLES = "examples.jsonl"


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
    stored: StoredAudit
    replays: dict[str, EarlierFlips]  # none from a redacted run

    @classmethod
    def read(cls, folder: Path) -> Self:
        stored = StoredAudit.read(folder)
        try:
            lines = [] if stored.settings.redact else (folder / EXAMPLES).read_bytes().splitlines()
            return cls(stored, _replays([Attempt(**json.loads(line)) for line in lines]))
        except (OSError, ValueError, TypeError) as error:
            raise GullibleError(f"{folder} does not hold a whole audit: {error}.") from error

    @property
    def folder(self) -> Path:
        return self.stored.folder

    def require_comparable(self, now: Settings, items: Sequence[Item]) -> None:
        """A weaker audit would make any model look no worse."""
        if self.stored.items_fingerprint != items_fingerprint(sorted(items, key=lambda i: i.id)):
            raise GullibleError(
                f"{self.folder} tested other items. Give the same data, split, --trained-on, --limit and --seed, or audit the earlier model again."
            )
        then = self.stored.settings
        differs = {name: own != now.threat_terms[name] for name, own in then.threat_terms.items()}
        differs |= {
            "attacks": not {*then.attacks} <= {*now.attacks, "gradient"},  # not every model has any
            "k": not {*then.k} <= {*now.k},
            "budget": then.queries > now.queries,
            # If the cap stopped no attack then, `compared` sees whether one does now.
            "max_calls": bool(self.stored.cut_short)
            and (then.max_calls or 0) > (now.max_calls or math.inf),
        }
        if name := next(filter(differs.get, differs), None):
            flag = "-k" if name == "k" else f"--{name.replace('_', '-')}"
            raise GullibleError(
                f"{self.folder} was audited with another {flag} ({getattr(then, name) or 'the default'}), so the two cannot be paired."
            )

    def _changes(self, outcomes: Sequence[Outcome]) -> Iterator[AccuracyChange]:
        pairs = list(zip(self.stored.paired_with(outcomes), outcomes, strict=True))
        for k, label in itertools.product((0, *self.stored.settings.k), (None, *LABELS)):
            if own := [pair for pair in pairs if label in (None, pair[1].label)]:
                right = np.array([[o.stands(k) if k else o.correct for o in pair] for pair in own])
                clusters = np.array([now.cluster for _, now in own])
                change = paired_difference(right[:, 1], right[:, 0], clusters)
                before, after = right.mean(axis=0).tolist()
                yield AccuracyChange(k, label, before, after, change)

    def compared(self, outcomes: Sequence[Outcome], cut_short: Sequence[str]) -> Regression:
        weaker = sorted({*cut_short} - {*self.stored.cut_short, REPLAYED.rstrip(":")})
        return Regression(list(self._changes(outcomes)), not self.stored.settings.redact, weaker)
