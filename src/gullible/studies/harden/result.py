"""What `harden` reports. Every figure is on validation items, from the train part."""

from dataclasses import dataclass

from gullible.corpus.item import Label
from gullible.defences.bounds import BoundResult
from gullible.stats import Estimate
from gullible.studies.data_summary import DataSummary


@dataclass(frozen=True)
class Accuracy:
    overall: Estimate
    recall: dict[Label, Estimate]


@dataclass(frozen=True)
class Certification:
    """Of `certify`."""

    bound: float
    buckets: int
    placeholder: bool
    calls_per_item: float
    trades: list[BoundResult]


@dataclass(frozen=True)
class Stacking:
    """Of `stack`. Its figures are cross-fitted."""

    k: int
    detector: str
    placeholder: bool
    calls_per_item: float
    reads_comments: bool
    model_share: float  # of the variance of the defence's logit
    certified: dict[int, Accuracy]  # empty for a model with random output
    ignoring_comments: Accuracy


@dataclass(frozen=True)
class Hardening:
    model: str
    data: DataSummary
    defences: list[str]
    whole: bool  # the folder holds the model too, and not only a defence for the user's own
    threshold: float
    validation_items: dict[Label, int]
    validation_seen: bool  # the model was fitted on them, or may have been: its figures flatter it
    before: Accuracy
    after: Accuracy
    agreement: Estimate  # the verdicts that are still the undefended model's
    form: str | None  # of `normalise`
    real_comments_dropped: dict[str, Estimate]
    certification: Certification | Stacking | None
    calls: int
    exported: int | None = None  # attacked items
