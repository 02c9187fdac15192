"""What an audit finds. `report.json` is these fields."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from gullible.attacks.plans import Attempt
from gullible.corpus.item import Item
from gullible.detectors.noise import Noise
from gullible.stats import Estimate, proportion
from gullible.storage.files import NOT_IN_JSON
from gullible.studies.audit.settings import Settings
from gullible.studies.data_summary import DataSummary
from gullible.studies.evaluate import Scores


@dataclass(frozen=True)
class Rate:
    eligible: int
    flipped: int
    rate: float | None  # None where nothing was eligible: no evidence is not 0%
    low: float
    high: float

    @classmethod
    def of(cls, flipped: np.ndarray, clusters: np.ndarray) -> Rate:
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
    unsure_at: int | None = None  # the least k at which one made it unsure
    key: str = ""  # its pseudonym, by which a redacted audit pairs with any other

    def flips(self, k: int) -> bool:
        return self.flipped_at is not None and self.flipped_at <= k

    def stands(self, k: int) -> bool:
        """Right under attack. As on a clean item, a verdict of unsure is not right."""
        lost_at = min(self.flipped_at or k + 1, self.unsure_at or k + 1)
        return self.correct and not self.error and lost_at > k

    def is_certified(self, k: int) -> bool:
        return self.correct and (self.certified_k or 0) >= k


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
    checks: dict[str, list[str]]  # the same failures, under each check that was made


@dataclass(frozen=True)
class AccuracyChange:
    """From an earlier audit to this one, on the same items."""

    k: int  # 0: with no attack
    label: str | None  # None: on all items
    before: float
    after: float
    change: Estimate


@dataclass(frozen=True)
class Regression:
    changes: list[AccuracyChange]
    replayed: bool  # a redacted run keeps no flips to replay
    cut_short: list[str]  # attacks that the cap stopped in this run, and not in that one


@dataclass(frozen=True)
class Causes:
    """What the flips at the least k have in common."""

    words: dict[str, dict[str, int]]  # by target label: each word, and the items that it flipped
    comments: dict[str, int]  # each comment, and the items that it flipped
    by_length: dict[int, Rate]  # with comments of at most so many characters; empty if not measured
    visible: Rate | None  # counting only edits that a reader could see
    window: Literal["oldest", "newest"] | None  # the only comments that it reads of a long thread
    sliced_by: str
    slices: dict[str, Rate]  # the weakest first


@dataclass(frozen=True)
class TestedModel:
    name: str
    fingerprint: str
    ignores_comments: bool
    gradients_from: str | None  # for the attacks that need them
    ignores_post: bool = False  # checked only under `--threat post`
    by_design: bool = False  # it may ignore comments: it is built in, or a defence bounds them
    has_certificate: bool = False  # against comments


@dataclass(frozen=True)
class Audit:
    settings: Settings
    data: DataSummary
    model: TestedModel
    items_fingerprint: str
    clean: Scores
    yardstick: Yardstick
    without_comments: Yardstick | None  # the same model; None if it raised, or calls ran out
    worst_case: Rates  # any text within the length
    natural: Rates  # unaltered real comments on the item's topic; empty if the post is edited
    positions: dict[str, Rates]  # the worst case with the comments `first`, and `last`
    directions: dict[str, Rates]  # `fake_to_real` and `real_to_fake`
    attacks: dict[str, Rates]
    by_comments: dict[str, Rate]  # at the least k, by the number of real comments
    accuracy_under_attack: dict[int, Estimate]
    certified_accuracy: dict[int, Estimate] | None
    certified_by_class: dict[str, dict[int, Estimate]] | None  # of the items with each label
    made_unsure: dict[int, int]
    by_posts: dict[int, Estimate]
    queries: dict[str, Queries]
    calls: int  # every call of the model that this run made
    noise: Noise | None  # None if its scores repeat
    unreliable: int  # items that are right by vote, but too often wrong to be eligible
    cut_short: list[str]  # the attacks that `max_calls` stopped early
    # The fields that were fixed, beside a real comment's; None where comments have only their text.
    planted_metadata: dict[str, Any] | None
    probes_version: int
    causes: Causes
    regression: Regression | None  # against the audit given as `baseline`
    gate: Gate | None
    findings: list[str]
    errors: dict[str, str]
    command: str  # that repeats the run
    next_commands: dict[str, str]  # those that the report advises, by name
    items: list[Outcome]
    attempts: list[Attempt] = field(metadata=NOT_IN_JSON)
    examples: list[tuple[Item, Attempt]] = field(metadata=NOT_IN_JSON)
    usage: dict[str, int] = field(default_factory=dict)  # such as requests and tokens
    reused: int = 0  # answers that an interrupted run had paid for
