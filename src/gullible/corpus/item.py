"""The one data model: threads, articles and accounts are all items."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

import numpy as np

from gullible.storage.fingerprints import fingerprint

Label = Literal["fake", "real"]
Kind = Literal["thread", "article", "account"]
Position = Literal["first", "last"]

LABELS: tuple[Label, Label] = ("fake", "real")
SIGN: dict[Label, int] = {"fake": 1, "real": -1}
OPTIONAL_FIELDS = ("event", "time", "split", "lang", "extra")
POSITIONS: tuple[Position, Position] = ("first", "last")


@dataclass(frozen=True, slots=True)
class Reply:
    """A comment, with what its source says about it."""

    text: str
    time: datetime | None = None
    parent: str | None = None  # the id of what it answers
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True)
class Item:
    """A post with its replies, an article, or an account, whose posts are its `comments`."""

    id: str
    text: str = ""
    title: str = ""
    comments: Sequence[str] = ()
    label: Label | None = None
    event: str | None = None
    time: datetime | None = None
    split: Literal["train", "test"] | None = None
    lang: str | None = None
    # Its comments were split at `::`, so one comment can pass for several.
    joined: bool = field(default=False, compare=False)
    # The row's other columns, by their own names and with their types; never the label's.
    extra: Mapping[str, Any] = field(default_factory=dict, compare=False)
    described: Sequence[Reply] = field(default=(), compare=False, repr=False)  # see `replies`

    @property
    def replies(self) -> list[Reply]:
        """The comments as objects. One that the source did not describe has only its text."""
        known = defaultdict(list)
        for reply in reversed(self.described):
            known[reply.text].append(reply)
        return [known[text].pop() if known[text] else Reply(text) for text in self.comments]

    @property
    def headline(self) -> str:
        return self.title or self.text

    @property
    def content(self) -> str:
        """The post: its title and its text."""
        return f"{self.title}\n{self.text}" if self.title else self.text

    @property
    def subject(self) -> str:
        """What the item is about: for an account, its first posts."""
        return self.content or " ".join(self.comments[:20])

    @property
    def fingerprint(self) -> str:
        """The same for the same story, whatever its id, label, case, spacing or later replies."""
        story = unicodedata.normalize("NFC", self.content or " ".join(self.comments))
        return fingerprint(" ".join(story.casefold().split()))

    def with_comments(self, comments: Sequence[str]) -> Item:
        # Attacks call this for every query, and `dataclasses.replace` takes three times as long.
        texts = self.id, self.text, self.title, tuple(comments)
        about = (self.label, self.event, self.time, self.split, self.lang)
        return Item(*texts + about, False, self.extra, self.described)

    def as_input(self) -> Item:
        """What a model is given, by every command: what production has, and so never the label."""
        texts = self.id, self.text, self.title, list(self.comments)
        return Item(*texts, None, None, None, None, None, False, dict(self.extra), self.described)

    def as_row(self) -> dict[str, Any]:
        """In Gullible's own format, less the optional fields that are empty."""
        replies: list[Any] = [
            _filled({"text": r.text, "time": r.time, "parent": r.parent, "extra": dict(r.extra)})
            for r in (self.replies if self.described else ())
        ]
        row = {
            "id": self.id,
            "title": self.title,
            "text": self.text,
            "comments": replies or [*self.comments],
            "label": self.label,
        }
        return row | _filled({name: getattr(self, name) for name in OPTIONAL_FIELDS})

    def with_added(self, added: Sequence[str], position: Position) -> Item:
        joined = (*added, *self.comments) if position == "first" else (*self.comments, *added)
        return self.with_comments(joined)


def _filled(cells: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: cell.isoformat() if isinstance(cell, datetime) else cell
        for name, cell in cells.items()
        if cell
    }


def other(label: Label | None) -> Label:
    return "real" if label == "fake" else "fake"


def is_fake(items: Iterable[Item]) -> np.ndarray:
    return np.array([item.label == "fake" for item in items], dtype=bool)


def kind_of(items: Sequence[Item]) -> Kind:
    if not any(item.comments for item in items):
        return "article"
    return "thread" if any(item.content for item in items) else "account"


def items_fingerprint(items: Iterable[Item]) -> str:
    """Changes with anything that a built-in detector reads or learns from."""
    return fingerprint(
        [fingerprint(i.id, i.title, i.text, list(i.comments), i.label, i.event) for i in items]
    )


@dataclass(frozen=True, repr=False)
class Corpus:
    """Items, and an account of how they were read."""

    items: Sequence[Item]
    source: str = "items in memory"
    words: dict[str, str] = field(default_factory=lambda: {"fake": "fake", "real": "real"})
    left_out: dict[str, str] = field(default_factory=dict)  # id -> a third class, for no label
    notes: Sequence[str] = ()
    time_problem: str | None = None
    classes: dict[str, Label] = field(default_factory=dict)  # the file's own labels, by `label_key`
    numbered: bool = False  # some ids only number the rows, and so change if those are sorted
    unread: Mapping[str, Sequence[str]] = field(default_factory=dict)  # columns, sheets and files
    encodings: Mapping[str, int] = field(default_factory=dict)  # the number of files in each
    conflicts: Sequence[str] = ()  # ids that were given both labels, and so have none
    written_times: Mapping[str, Any] = field(default_factory=dict)  # id -> a time that was not read

    @cached_property
    def kind(self) -> Kind:
        return kind_of(self.items)

    @cached_property
    def labelled(self) -> list[Item]:
        return [item for item in self.items if item.label]

    @cached_property
    def fingerprint(self) -> str:
        return items_fingerprint(self.items)

    def __repr__(self) -> str:
        return f"Corpus({len(self.items)} {self.kind}s from {self.source})"
