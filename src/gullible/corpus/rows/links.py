"""Which rows of a table are replies, and to which post."""

from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from gullible.corpus.fields import ABSENT, Record, match_columns, reply_columns
from gullible.corpus.notes import Notes
from gullible.corpus.options import ReadOptions
from gullible.corpus.rows.cells import is_blank
from gullible.corpus.rows.comments import link_key


class _Link(NamedTuple):
    id: str
    thread: str  # blank if it is the row's own id, as is `parent`
    parent: str
    has_label: bool


def has_links(names: Iterable[str], options: ReadOptions) -> bool:
    """Whether these columns could say that a row answers another."""
    columns = reply_columns(names, options)
    keyed = columns.id != ABSENT or "thread" in options.columns
    return columns.parent != ABSENT or (columns.thread != ABSENT and keyed)


def root_of(key: str, above: dict[str, str], posts: Container[str]) -> str:
    """The post that a chain of parents ends at, or "". Chains are shortened for the next call."""
    path = []
    while key not in posts and key in above:
        path.append(key)
        key = above.pop(key)  # so that a cycle ends
    above.update(dict.fromkeys(path, key))
    return key if key in posts else ""


def _links(records: Iterable[Record], options: ReadOptions) -> Iterator[_Link]:
    layout, started = None, set[str]()
    for record in records:
        if (names := tuple(cells := record.cells)) != layout:
            layout, columns = names, reply_columns(names, options)
            fields = match_columns(names, options)
        if "account" in fields and not isinstance(cells[fields["account"]], dict):
            return  # each row is a post of an account, whatever it answers
        own, thread = link_key(cells.get(columns.id)), link_key(cells.get(columns.thread))
        if own == thread != "" and columns.id.lower().startswith("comment"):
            own = f"comment {own}"  # comments are numbered apart from posts
        elif columns.id == ABSENT and "thread" in options.columns:  # the first row is the post
            own = f"reply to {thread}" if thread in started else thread
            started.add(thread)
        own, parent = own or thread, link_key(cells.get(columns.parent))
        has_label = not is_blank(cells.get(fields.get("label", ABSENT)))
        yield _Link(
            own, "" if thread == own else thread, "" if parent == own else parent, has_label
        )


def posts_of_replies(
    records: Iterable[Record], options: ReadOptions, notes: Notes
) -> dict[int, str]:
    """Row number -> its post's key, or "" if that is absent. Empty if the rows are not threads."""
    linked, posts, posts_labelled = dict[int, _Link](), set[str](), False
    for row, link in enumerate(_links(records, options)):
        if link.thread or link.parent:
            linked[row] = link
        else:
            posts.add(link.id)
            posts_labelled |= link.has_label
    found = [link.thread in posts for link in linked.values() if link.thread]
    by_thread = 2 * sum(found) >= len(found)  # or else threads have ids of their own
    no_parent = "" if "0" in posts else "0"
    above, keys = dict[str, str](), dict[int, str]()
    for row, link in linked.items():
        if (key := (by_thread and link.thread) or link.parent) not in ("", no_parent):
            above[link.id] = keys[row] = key
        else:
            posts.add(link.id)
    if any("e+" in key for key in keys.values()):  # pandas saves ids among blanks as floats
        above |= {str(float(n)): n for n in (*above, *posts) if n.isdecimal() and len(n) > 15}
    keys = {row: key if key in posts else root_of(key, above, posts) for row, key in keys.items()}
    placed = sum(map(bool, keys.values()))
    only_posts_labelled = posts_labelled and not any(linked[row].has_label for row in keys)
    if placed and (2 * placed >= len(keys) or only_posts_labelled):
        return keys
    if keys:
        notes.append(
            f"{len(keys):,} rows are replies, most of them to posts that are not here, so each row is an item."
        )
    return {}
