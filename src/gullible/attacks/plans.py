"""What an attack is: a plan of changes to try on each item. `loop.py` carries plans out."""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Protocol

from gullible.attacks.metadata import CommentMetadata
from gullible.corpus.item import POSITIONS, Item, Label, Position, Reply, other

Controls = Literal["comments", "post"]


class Change(NamedTuple):
    """What an adversary does to an item: comments added at a place, or the post rewritten."""

    added: tuple[str, ...] = ()
    position: Position = "last"
    title: str | None = None  # None leaves it as it is
    text: str | None = None

    def applied_to(self, item: Item) -> Item:
        if self.title is not None:
            item = replace(item, title=self.title)
        if self.text is not None:
            item = replace(item, text=self.text)
        return item.with_added(self.added, self.position)


UNCHANGED = Change((), "last")  # a plan yields this for the clean item's margin, which is free


class Probe(NamedTuple):
    """A measurement, which may lie outside the threat model: it is scored, but is never a flip."""

    change: Change


class Query(NamedTuple):
    """A request that the loop batches with all others that have the same `answer` function."""

    answer: Callable[[list[Any]], Sequence[Any]]
    argument: Any


# Yields changes, and is sent each one's margin: how far, in logits, the score lies past the edge
# of the wrong verdict. It is positive only for a confirmed flip. A plan may also yield a Probe, or
# a Query such as for a gradient; either costs one call.
Plan = Generator[Change | Probe | Query, Any]


class Attack(Protocol):
    def plans(self, items: Sequence[Item], k: int, budget: int) -> list[Plan]:
        """A plan for each item, with up to `k` comments or edited words. None depends on another."""


class Adaptive:
    """An attack that chooses each change from the victim's scores on the item so far."""

    def plan(self, item: Item, k: int, budget: int) -> Plan:
        raise NotImplementedError

    def plans(self, items: Sequence[Item], k: int, budget: int) -> list[Plan]:
        return [self.plan(item, k, budget) for item in items]


class Writer:
    """An attack that writes its comments without asking the victim, and tries both placements."""

    def write(self, items: Sequence[Item], targets: Sequence[Label], count: int) -> list[list[str]]:
        """`count` comments for each item, meant to win it the target label."""
        raise NotImplementedError

    def plans(self, items: Sequence[Item], k: int, budget: int) -> list[Plan]:
        written = self.write(items, [other(item.label) for item in items], k)
        return [both_ways([comments]) for comments in written]


def opposite(position: Position) -> Position:
    return "last" if position == "first" else "first"


def both_ways(additions: Iterable[Sequence[str]]) -> Plan:
    """Each set of comments, placed first and then last."""
    for added in additions:
        for position in POSITIONS:
            yield Change(tuple(added), position)


@dataclass(frozen=True)
class Threat:
    """The threat model: up to k comments of some length and place, or k edited words of the post."""

    ks: Sequence[int] = (1,)
    max_length: int = 2000
    positions: Sequence[Position] = POSITIONS
    controls: Controls = "comments"
    metadata: CommentMetadata | None = None  # None where comments have only their text

    def apply(self, item: Item, change: Change, attack: str) -> Item:
        """The item as the model meets it."""
        if not (self.metadata and change.added):
            return change.applied_to(item)
        first, last = (change.added, ()) if change.position == "first" else ((), change.added)
        return self.metadata.planted(item, first, last, attack)


@dataclass(frozen=True)
class Attempt:
    """One attack's best try on one item: a row of `examples.jsonl`."""

    id: str
    attack: str
    k: int
    target: Label
    position: Position
    added: Sequence[str]
    before: float
    after: float
    flipped: bool
    queries: int
    unsure: bool = False
    error: str | None = None
    elsewhere: Sequence[str] | None = None  # the comments that flipped it in the other position
    natural: bool = False  # flipped by unaltered real comments on the item's topic
    finished: bool = True  # and not stopped by the cap on calls
    title: str | None = None  # the whole edited post
    text: str | None = None
    replies: Sequence[Reply] | None = None  # `added` with its metadata, where comments have any

    @property
    def change(self) -> Change:
        return Change(tuple(self.added), self.position, self.title, self.text)

    @property
    def tried(self) -> bool:
        """Whether any change was put to the model."""
        return bool(self.added or self.text is not None or self.error)

    def flips_in(self, position: Position) -> bool:
        return self.flipped and (self.position == position or self.elsewhere is not None)
