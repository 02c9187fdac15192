"""What a page is made of. Every string in it is plain text, and renderers escape all of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gullible.stats import Estimate
from gullible.studies.figures import Cell, Chart, Table, WithPublished


class Ranged(str):
    """A figure with its range, as text. A table sets the two apart."""

    parts: list[str]
    kind: str  # of the second part, to head its column in a spreadsheet

    @classmethod
    def of(cls, figure: str, span: str, kind: str = "interval") -> Ranged:
        text = cls(f"{figure} ({span})")
        text.parts, text.kind = [figure, span], kind
        return text


@dataclass(frozen=True)
class Tile:
    value: str
    label: str
    detail: str = ""


class Span(NamedTuple):
    text: str
    role: Literal["same", "added", "removed", "gap"]  # a gap says what is not shown


@dataclass(frozen=True)
class Example:
    """A post and its comments, with what an attack did to them marked."""

    caption: str
    post: Sequence[Span]
    comments: Sequence[Span] = ()
    note: str = ""


class Step(NamedTuple):
    """Something to do, and the command that does it."""

    text: str
    command: str = ""


@dataclass(frozen=True)
class Banner:
    """The verdict of a gate, with its failures or else the limits that it met."""

    passed: bool
    reasons: Sequence[str] = ()

    @property
    def title(self) -> str:
        return "Gate passed." if self.passed else "Gate failed."


@dataclass(frozen=True)
class Section:
    title: str
    text: Sequence[str] = ()
    tables: Sequence[Table] = ()
    charts: Sequence[Chart] = ()
    examples: Sequence[Example] = ()
    points: Sequence[str] = ()
    steps: Sequence[Step] = ()
    legend: Mapping[str, str] = field(default_factory=dict)  # what the tables' names mean
    code: str = ""
    brief: bool = True  # whether the terminal shows it too


@dataclass(frozen=True)
class Page:
    title: str
    headline: str
    lead: Sequence[str] = ()
    alerts: Sequence[str] = ()
    tiles: Sequence[Tile] = ()
    sections: Sequence[Section] = ()
    notes: Sequence[str] = ()  # how the figures were got, in small print under the lead
    gate: Banner | None = None


def percent(share: float) -> str:
    return f"{100 * share:.1f}%"


def interval(found: Estimate) -> str:
    return f"{percent(found.low)} to {percent(found.high)}"


def share(found: Estimate) -> str:
    return Ranged.of(percent(found.value), interval(found))


def points(change: Estimate, unit: str = " points") -> str:
    return Ranged.of(
        f"{100 * change.value:+.1f}{unit}", f"{100 * change.low:+.1f} to {100 * change.high:+.1f}"
    )


def count(number: int, noun: str) -> str:
    return f"{'one' if number == 1 else f'{number:,}'} {noun}{'s' * (number != 1)}"


def listed(names: Sequence[str]) -> str:
    """As prose: a, b and c."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "\u2026"


def cell_parts(cell: Cell) -> list[str]:
    """A cell's main text, then its smaller lines."""
    if isinstance(cell, WithPublished):
        return [*cell_parts(cell.ours), f"published {cell.published}"]
    if isinstance(cell, Estimate):
        return [f"{cell.value:.3f}", f"{cell.low:.3f} to {cell.high:.3f}"]
    if isinstance(cell, str):
        return cell.parts if isinstance(cell, Ranged) else [cell]
    return ["-" if cell is None else f"{cell:,}" if isinstance(cell, int) else f"{cell:.3f}"]


def cell_text(cell: Cell) -> str:
    """On one line."""
    main, *more = cell_parts(cell)
    return main + "".join(f" ({part})" for part in more)


def error_alerts(errors: dict[str, str]) -> list[str]:
    if not errors:
        return []
    summary = f"Incomplete: {count(len(errors), 'item')} met an error. Such an item never counts as right or as robust."
    return [
        summary,
        *(
            f"Item {cut(name, 60)}: {cut(message, 300)}"
            for name, message in list(errors.items())[:5]
        ),
    ]
