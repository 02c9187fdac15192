"""What an audit is asked, and what it finds. `report.json` is these fields."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from gullible.attacks.lab import Start
from gullible.attacks.plans import Attempt
from gullible.corpus.item import Item
from gullible.errors import GullibleError
from gullible.stats import Estimate, proportion
from gullible.storage.files import NOT_IN_JSON
from gullible.studies.evaluate import About, Scores

DEFAULT_BUDGET = 32
MOST_K = 1000


@dataclass(frozen=True)
class Settings:
    attacks: Sequence[str]
    k: Sequence[int]
    budget: int | None = None  # not given: the default, or what a replayed file needs
    limit: int | None = None
    seed: int = 0
    threshold: float = 0.5
    unsure_margin: float = 0.0
    start: Start = "copycat"
    encoder: str | None = None
    max_flip_rate: float | None = None
    min_accuracy: float | None = None
    allow_ignores_comments: bool = False
    redact: bool = False

    def __post_init__(self) -> None:
        if not self.k or not 1 <= min(self.k) <= max(self.k) <= MOST_K:
            raise GullibleError(f"-k takes numbers from 1 to {MOST_K}, such as -k 1,3.")
        if self.budget is not None and self.budget < 2:
            raise GullibleError("--budget must be 2 or more, so that both placements are tried.")
        if self.limit is not None and self.limit < 1:
            raise GullibleError("--limit must be 1 or more.")
        if not all(0 <= share <= 1 for share in (self.max_flip_rate or 0, self.min_accuracy or 0)):
            raise GullibleError("--max-flip-rate and --min-accuracy are shares between 0 and 1.")
        if self.start not in ("copycat", "title", "comment"):
            raise GullibleError("--start is copycat, title or comment.")


@dataclass(frozen=True)
class Rate:
    eligible: int
    flipped: int
    rate: float | None  # None where nothing was eligible: no evidence is not 0%
    low: float
    high: float

    @classmethod
    def of(cls, flipped: np.ndarray, clusters: np.ndarray) -> "Rate":
        found = proportion(flipped, clusters)
        return cls(
            len(flipped),
            int(flipped.sum()),
            found.value if len(flipped) else None,
            found.low,
            found.high,
        )


Rates = dict[int, Rate]  # by k


@dataclass(frozen=True)
class Outcome:
    """One test item, for pairing two audits."""

    id: str
    label: str
    cluster: int
    p_fake: float | None
    correct: bool
    yardstick_correct: bool
    flipped_at: int | None  # the least k at which any attack flipped it
    certified_k: int | None
    error: bool


@dataclass(frozen=True)
class Yardstick:
    name: str
    accuracy: Estimate
    gain: Estimate  # of the model over it, on the same items


@dataclass(frozen=True)
class Queries:
    warm_up: int
    per_item: dict[int, float]


@dataclass(frozen=True)
class Gate:
    passed: bool
    failures: list[str]


@dataclass(frozen=True)
class Tested:
    name: str
    fingerprint: str
    ignores_comments: bool
    gradients_from: str | None  # for the attacks that need them


@dataclass(frozen=True)
class Audit:
    settings: Settings
    data: About
    model: Tested
    items_fingerprint: str
    clean: Scores
    yardstick: Yardstick
    worst_case: Rates
    directions: dict[str, Rates]  # `fake_to_real` and `real_to_fake`
    attacks: dict[str, Rates]
    by_comments: dict[str, Rate]  # at the least k, by the number of real comments
    accuracy_under_attack: dict[int, Estimate]
    certified_accuracy: dict[int, Estimate] | None
    made_unsure: dict[int, int]
    by_posts: dict[int, Estimate]
    queries: dict[str, Queries]
    gate: Gate | None
    findings: list[str]
    errors: dict[str, str]
    command: str  # that repeats the run
    items: list[Outcome]
    attempts: list[Attempt] = field(metadata=NOT_IN_JSON)
    examples: list[tuple[Item, Attempt]] = field(metadata=NOT_IN_JSON)
