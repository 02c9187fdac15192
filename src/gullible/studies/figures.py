"""Tables and charts as plain data, for results that are nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from gullible.stats import Estimate


@dataclass(frozen=True)
class WithPublished:
    """Our figure, with the published one."""

    ours: Estimate | float | None
    published: str


Cell = str | int | float | Estimate | WithPublished | None


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""


@dataclass(frozen=True)
class Series:
    name: str
    x: Sequence[float] | Sequence[str]
    y: Sequence[Estimate | float]


@dataclass(frozen=True, eq=False)  # hashed by identity, so that each is drawn once
class Chart:
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    style: Literal["lines", "bars", "arcs"] = "lines"  # arcs join each x to its y
    shares: bool = True  # the values are shares, and are shown as percentages
