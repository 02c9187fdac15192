"""What every reproduction is given, and gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gullible.corpus.item import Corpus
from gullible.parallel import Workers
from gullible.storage.files import NOT_IN_JSON
from gullible.storage.runs import Checkpoints
from gullible.studies.data_summary import DataSummary
from gullible.studies.figures import Chart, Table


@dataclass(frozen=True)
class Request:
    corpus: Corpus
    test: Corpus | None
    seed: int
    seeds: int
    quick: bool
    encoder: str | None
    workers: Workers
    checkpoints: Checkpoints


@dataclass(frozen=True)
class Claim:
    statement: str
    holds: bool | None  # None where the evidence does not decide it
    evidence: str


@dataclass(frozen=True)
class Reproduction:
    title: str
    data: DataSummary
    seeds: int
    quick: bool
    claims: Sequence[Claim]
    tables: Sequence[Table]
    charts: Sequence[Chart]
    departures: Sequence[str]
    review_key: dict[str, list[str]] = field(default_factory=dict)
    review_sheet: Sequence[dict[str, str]] = field(default=(), metadata=NOT_IN_JSON)
