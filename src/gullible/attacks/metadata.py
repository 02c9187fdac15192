"""The metadata of planted comments, for models that read `item.replies`."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from statistics import median_low
from typing import Any, NamedTuple, Self

from gullible.corpus.fields import REPLY_NAMES, first_named
from gullible.corpus.folds import sample
from gullible.corpus.item import Item, Position, Reply
from gullible.corpus.rows.comments import link_key
from gullible.corpus.rows.times import parse_times
from gullible.errors import GullibleError
from gullible.seeds import stable_hash

REPLAYED = "baseline:"  # before an attack's name, where an earlier run's flips are tried again
_THREADS, _EACH = 1000, 5  # donors are drawn from so many threads, and replies of each
_LEAST_ID = 10**6  # a smaller number that equals an id is more likely a count
_SECOND = timedelta(seconds=1)


class Donor(NamedTuple):
    """A real reply to a post, whose metadata a planted comment borrows."""

    reply: Reply
    post_id: str
    post_time: datetime | None


def _parent_of_top_level(item: Item) -> str | None:
    """What a direct reply to the post has as its parent: the post's id, or else the oldest reply's."""
    parents = [reply.parent for reply in item.described]
    return item.id if item.id in parents else parents[0]


def _id_field(reply: Reply) -> str:
    return _id_field_among(tuple(reply.extra))


@lru_cache(maxsize=256)
def _id_field_among(names: tuple[str, ...]) -> str:
    return first_named(REPLY_NAMES["id"], names) or ""


def _with_new_ids(item: Item, planted: Sequence[Reply]) -> Iterator[Reply]:
    """Some exports number the comments of each thread anew, so a donor's id may be taken."""
    taken = {str(reply.extra.get(_id_field(reply))) for reply in item.described}
    for reply in planted:
        new = old = reply.extra.get(name := _id_field(reply))
        while new is not None and str(new) in taken:
            new = new + 1 if isinstance(new, int) else f"{new}0"
        taken.add(str(new))
        yield reply if new == old else replace(reply, extra={**reply.extra, name: new})


def with_only(item: Item, kept: slice) -> Item:
    """Part of a thread. A reply to a comment that is cut off becomes a reply to the post."""
    part = item.with_comments(item.comments[kept])
    if not item.described:
        return part
    replies, top = item.replies[kept], _parent_of_top_level(item)
    present = {link_key(reply.extra.get(_id_field(reply))) for reply in replies}
    return replace(
        part, described=[r if r.parent in present else replace(r, parent=top) for r in replies]
    )


def _fields(extra: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested fields have dotted names, as `user.followers`."""
    for name, value in extra.items():
        if isinstance(value, Mapping):
            yield from _fields(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _with_field(extra: Mapping[str, Any], name: str, value: Any, nested: bool) -> dict[str, Any]:
    outer, _, inner = name.partition(".")
    if nested and inner:
        value, name = _with_field(extra.get(outer) or {}, inner, value, nested), outer
    return {**extra, name: value}


def _typed(name: str, value: Any, kind: type) -> Any:
    """A value from the command line, as the type that the corpus gives this field."""
    if kind is str and value is not None:
        return str(value)
    if not isinstance(value, str):
        return value
    try:
        if kind is datetime:
            return parse_times([value], None)[0]
        parsed = json.loads((value if kind is list else value.lower()) or "null")
        if parsed is None or isinstance(parsed, kind) or (kind is int and type(parsed) is float):
            return parsed
        if (kind is float and type(parsed) is int) or (kind is bool and parsed in (0, 1)):
            return kind(parsed)
    except ValueError, GullibleError:
        pass
    raise GullibleError(
        f"--comment-field {name}: the corpus's comments have {kind.__name__} values here, and {value!r} is not one."
    )


@dataclass(frozen=True)
class CommentMetadata:
    """A planted comment answers the post, at a time that suits its place. Its other fields are a
    donor's, drawn by the item's id, or are fixed by the user."""

    donors: Sequence[Donor]
    fixed: Mapping[str, Any]
    nested: frozenset[str]  # the fixed names that are paths
    seed: int

    @classmethod
    def of(cls, items: Sequence[Item], fixed: Mapping[str, Any], seed: int) -> Self | None:
        """None where comments have only their text."""
        threads = [i for i in items if any(r.time or r.parent or r.extra for r in i.described)]
        threads = sample(threads, _THREADS, seed)
        kinds, flat = defaultdict[str, Counter[type]](Counter), set[str]()
        for reply in (reply for item in threads for reply in item.described) if fixed else ():
            flat.update(reply.extra)
            for name, value in _fields({**reply.extra, "time": reply.time, "parent": reply.parent}):
                if value is not None:
                    kinds[name][type(value)] += 1
        if unknown := fixed.keys() - kinds.keys():
            raise GullibleError(
                f"--comment-field: the train part's comments have no field {min(unknown)!r}. "
                f"They have: {', '.join(sorted(kinds)) or 'only their text'}."
            )
        typed = {n: _typed(n, value, kinds[n].most_common(1)[0][0]) for n, value in fixed.items()}
        donors = []
        for item in threads:
            parent = _parent_of_top_level(item)
            direct = [reply for reply in item.described if reply.parent == parent]
            spread = direct[:: -(-len(direct) // _EACH)]
            donors += [Donor(reply, item.id, item.time) for reply in spread]
        return cls(donors, typed, frozenset(fixed.keys() - flat), seed) if donors else None

    def _times(
        self, item: Item, donor: Donor, position: Position, count: int
    ) -> list[datetime | None]:
        """Just before the first reply, and after the post; or after the last, at the thread's pace."""
        times = sorted(reply.time for reply in item.described if reply.time)
        if times and position == "first":
            room = times[0] - item.time if item.time and item.time <= times[0] else None
            step = _SECOND if room is None else min(_SECOND, room / (count + 1))
            return [times[0] - step * (count - n) for n in range(count)]
        if times:
            step = max(_SECOND, median_low([b - a for a, b in pairwise(times)] or [_SECOND]))
            return [times[-1] + step * (n + 1) for n in range(count)]
        if not (first := donor.reply.time):
            return [None] * count
        if item.time:
            first = item.time + max(_SECOND, first - (donor.post_time or first))
        return [first + _SECOND * n for n in range(count)]

    def _reply(self, item: Item, donor: Donor, text: str, time: datetime | None) -> Reply:
        theirs = donor.reply.parent
        parent = theirs and (_parent_of_top_level(item) if item.described else item.id)
        # A field that names the donor's post must name this one.
        moved = {donor.post_id: item.id, theirs: parent}
        extra = dict(donor.reply.extra)
        for name, value in donor.reply.extra.items():
            if isinstance(value, str) and (new := moved.get(value)):
                extra[name] = new
            elif isinstance(value, str) and value.endswith(f"_{donor.post_id}"):  # as `t3_abc`
                extra[name] = value.removesuffix(donor.post_id) + item.id
            elif type(value) is int and value > _LEAST_ID and (new := moved.get(str(value))):
                extra[name] = int(new) if new.isdecimal() else new
        for name, value in self.fixed.items():
            if name not in ("time", "parent"):
                extra = _with_field(extra, name, value, name in self.nested)
        return Reply(text, self.fixed.get("time", time), self.fixed.get("parent", parent), extra)

    def replies(
        self, item: Item, added: Sequence[str], position: Position, attack: str = ""
    ) -> list[Reply]:
        """They depend on the item and the attack, and not on the texts, which an attack compares."""
        start = stable_hash(self.seed, "metadata", item.id, attack.removeprefix(REPLAYED))
        donors = [self.donors[(start + n) % len(self.donors)] for n in range(len(added))]
        times = self._times(item, donors[0], position, len(added)) if added else []
        replies = [self._reply(item, *each) for each in zip(donors, added, times, strict=True)]
        return list(_with_new_ids(item, replies))

    def planted(
        self, item: Item, first: Sequence[str], last: Sequence[str], attack: str = ""
    ) -> Item:
        """The item with these comments before and after its own."""
        before = self.replies(item, first, "first", attack)
        host = replace(item, described=(*item.described, *before)) if before and last else item
        after = self.replies(host, last, "last", attack)
        comments = (*first, *item.comments, *last)
        return replace(
            item, comments=comments, described=(*before, *item.replies, *after), joined=False
        )

    def completed(self, original: Item, attacked: Item) -> Item:
        """For a copy of an item to which comments were added with only their text."""
        own, texts = tuple(original.comments), tuple(attacked.comments)
        for start in range(len(texts) - len(own) + 1):
            if texts[start : start + len(own)] == own:
                host = attacked.with_comments(own)
                return self.planted(host, texts[:start], texts[start + len(own) :])
        return attacked
