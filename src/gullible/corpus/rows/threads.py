"""Threads from rows: replies among their posts in one table, or in tables of their own."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from gullible.corpus.fields import (
    ABSENT,
    Record,
    Table,
    first_named,
    match_columns,
    plain,
    reply_columns,
)
from gullible.corpus.notes import Notes, some
from gullible.corpus.options import ReadOptions
from gullible.corpus.rows.cells import is_number
from gullible.corpus.rows.comments import (
    Comments,
    RawComment,
    link_key,
    ordered_comments,
    raw_comments,
    read_comments,
    require_text,
)
from gullible.corpus.rows.links import has_links, posts_of_replies, root_of
from gullible.corpus.rows.times import day_first
from gullible.errors import GullibleError

_ORPHANS = "Comments on posts that are not here, left out"
# In a table of comments these name the post too. Among posts they are as likely to be a source's.
_POST_KEYS = "itemid articleid newsid storyid claimid sourceid thread".split()
_SHARED_KEY = re.compile(r"(?!.*(user|author|account|channel)).*(id|ref|key|url|link|title)")
_AFFIX = re.compile(r"[-_ .]?(comments|replies)[-_ .]?", re.IGNORECASE)


class _KeyedComments(NamedTuple):
    """A table's comments, by the key that each gives for its post or its parent."""

    table: Table
    by_key: dict[str, list[RawComment]]
    by_parent: bool  # a key may be that of another comment


def _thread_column(table: Table, post: Record, is_named: bool, options: ReadOptions) -> str | None:
    """The column in which comments name their post. None if their file's name or their parents do."""
    usual = reply_columns(table.sample, options)
    thread = usual.thread if usual.thread != ABSENT else first_named(_POST_KEYS, table.sample)
    if thread or is_named or usual.parent != ABSENT:
        return thread
    keys = [n for n in table.sample if _SHARED_KEY.fullmatch(plain(n)) and plain(n) != "id"]
    shared = first_named(map(plain, post.cells), keys)
    if not (thread := shared or (None if keys else first_named(["id"], table.sample))):
        raise GullibleError(
            f"The comments in {table.name} do not say which post they are on. "
            f"Give --column thread=NAME. Found: {', '.join(table.sample)}."
        )
    return thread


def _comments_in(
    table: Table, post: Record, named: str, options: ReadOptions, notes: Notes
) -> _KeyedComments:
    """Each row is keyed by its thread, or else the name of its file, or else its parent."""
    thread = _thread_column(table, post, bool(named), options)
    by_key: dict[str, list[RawComment]] = defaultdict(list)
    layout, columns = tuple[str, ...](), reply_columns((), options)
    for number, record in enumerate(table.records(notes), 1):
        if (names := tuple(cells := record.cells)) != layout:
            layout, columns = names, reply_columns((n for n in names if n != thread), options)
            notes.skip("columns of comments", (n for n in columns.others if n != columns.id))
        raws = raw_comments(cells, columns, options, "", f"{table.name}/{number}")
        key = link_key(cells.get(thread)) if thread else named
        by_key[key or raws[0].parent] += raws
    if columns.text == ABSENT:
        require_text([raw for own in by_key.values() for raw in own], table.name)
    return _KeyedComments(table, by_key, not thread)


def _key_column(posts: Sequence[Record], keys: set[str], options: ReadOptions) -> str | None:
    """The column of the posts that holds these keys: their id, unless another plainly does."""
    column = match_columns(posts[0].cells, options).get("id", ABSENT)
    enough = min(len(keys), len(posts)) / 2

    def held(name: str) -> int:
        values = {link_key(post.cells.get(name)) for post in posts}
        return len(keys & values) * (name == column or len(values) >= 0.9 * len(posts))

    if (by_id := held(column)) >= enough:
        return column
    best = max((name for name in posts[0].cells if name), key=held, default=column)
    return best if held(best) > enough else column if by_id else None


def keys_in_names(
    posts: list[Record], tables: Sequence[Table], options: ReadOptions
) -> dict[Table, str]:
    """Each file's post, if most are named after one: `17.csv`, `17/comments.json`, `comments_17.csv`."""
    paths = {table: ["", *table.name.split("/")] for table in tables}
    forms = [{table: link_key(path[n]) for table, path in paths.items()} for n in (-1, -2)]
    if all(reply_columns(t.sample, options).parent == ABSENT for t in tables):  # or else shards
        forms.append({table: _AFFIX.sub("", key) for table, key in forms[0].items()})
    for form in forms if posts and tables else ():
        column = _key_column(posts, keys := set(form.values()) - {""}, options)
        known = {link_key(post.cells.get(column or ABSENT)) for post in posts}
        if keys and 2 * len(keys & known) >= len(keys):
            return form
    return {}


def _attached(
    posts: list[Record],
    replies: list[_KeyedComments],
    scopes: dict[str, Table],
    options: ReadOptions,
    notes: Notes,
) -> Iterator[Record]:
    keys = {key for table in replies for key in table.by_key} - {""}
    above = {d.id: k for r in replies if r.by_parent for k, own in r.by_key.items() for d in own}
    column = _key_column(posts, keys - above.keys() or keys, options)
    usual = match_columns(posts[0].cells, options).get("id")
    if column is None and keys:
        raise GullibleError(
            f"No comment is on any of the posts. Comments name {some(sorted(keys), 3)}, and no column of "
            f"{posts[0].where} holds those. If the comments name their post in another column, give --column thread=NAME."
        )
    if column not in (usual, None):
        notes.append(f"Comments are joined to their posts by `{column}`.")
    index: dict[str, list[int]] = defaultdict(list)
    for row, post in enumerate(posts):
        own = match_columns(post.cells, options).get("id") if column == usual else column
        index[link_key(post.cells.get(own or ABSENT))].append(row)
    index.pop("", None)
    order = day_first(
        (d.time for r in replies for own in r.by_key.values() for d in own), options.dates
    )
    threads: dict[int, list[RawComment]] = defaultdict(list)
    for table, by_key, by_parent in replies:
        for key, raws in by_key.items():
            rows = index.get(root_of(key, above, index) if by_parent else key, [])
            for row in _posts_in_scope(rows, posts, table, scopes, options):
                threads[row] += raws
            if not rows:
                notes.tally(_ORPHANS, f"in {table.name or 'memory'}", len(raws))
        by_key.clear()
    # Where each post has one row with nothing but a text, that may be several joined by `::`.
    joined = all(len(own) == 1 and not (own[0].time or own[0].id) for own in threads.values())
    for row, post in enumerate(posts):
        raws = threads.pop(row, [])
        more = (
            read_comments(raws[0].text, post.where, options, notes)
            if joined and raws
            else ordered_comments(raws, order, post.where, notes)
        )
        filled = [name for name, cell in post.cells.items() if not is_number(cell)]
        name = match_columns(filled, options).get("comments", "comments")
        own_cell = post.cells.get(name) if name in filled else None
        first = read_comments(own_cell, post.where, options, notes)
        both = Comments(
            first.texts + more.texts,
            bool(joined and keys) or bool(first.joined),
            first.problem or more.problem,
            first.described + more.described,
        )
        yield post._replace(cells={**post.cells, name: both})


def _posts_in_scope(
    rows: list[int],
    posts: list[Record],
    table: Table,
    scopes: dict[str, Table],
    options: ReadOptions,
) -> list[int]:
    """Where ids restart in each table, `test_comments.csv` goes with `test.csv`."""
    if len({posts[row].table for row in rows}) < 2:
        return rows

    def shared(row: int) -> tuple[int, bool]:
        own = scopes[posts[row].table]
        folders = {each.name.rpartition("/")[0] for each in (own, table)}
        return len(own.named.items() & table.named.items()), len(folders) == 1

    def story(row: int) -> str:
        columns = match_columns(cells := posts[row].cells, options)
        return str([cells[columns[field]] for field in ("title", "text") if field in columns])

    best = [row for row in rows if shared(row) == max(map(shared, rows))]
    if len({posts[row].table for row in best}) > 1 and len(set(map(story, best))) > 1:
        raise GullibleError(
            f"{posts[best[0]].where} and {posts[best[-1]].where} are different posts with one id, so "
            f"the comments in {table.name} could be on either. Give each table with its own --comments-table."
        )
    return best


def _records(tables: Iterable[Table], notes: Notes) -> Iterator[Record]:
    """With the cells that each table's name gives, unless a column of its own has them."""
    for table in tables:
        named = {
            n: c for n, c in table.named.items() if first_named([n], table.sample) in (None, n)
        }
        rows = table.records(notes)
        yield from (r._replace(cells={**named, **r.cells}) for r in rows) if named else rows


def _require_columns(tables: Sequence[Table], options: ReadOptions) -> None:
    """A misspelt `--column parent=` would leave every reply an item. JSON and cells may hide one."""
    for field in options.columns.keys() & {"thread", "parent", "comment"}:
        names, name = [n for table in tables for n in table.sample], options.columns[field]
        nested = any(
            t.scan or isinstance(c, list | dict) or str(c)[:1] in ("[", "{")
            for t in tables
            for c in t.sample.values()
        )
        if name and not (nested or first_named([plain(name)], names)):
            raise GullibleError(f"No table has a column {name!r}. Found: {', '.join(names[:30])}.")


def threaded(
    tables: Sequence[Table], comments: Sequence[Table], options: ReadOptions, notes: Notes
) -> Iterator[Record]:
    """The posts, each with its comments. Rows are held in memory only if there are any to join."""
    comments = [table for table in comments if table.sample]
    _require_columns([*tables, *comments], options)
    parts, given = [], options.columns.values()  # ids may restart in each split or class
    for part in (list(own) for _, own in groupby(tables, lambda table: table.named)):
        linked = any(has_links([*t.scan(), *given] if t.scan else t.sample, options) for t in part)
        parts.append(
            (part, posts_of_replies(_records(part, Notes()), options, notes) if linked else {})
        )
    if not (comments or any(post_of for _, post_of in parts)):
        yield from _records(tables, notes)
        return
    posts, replies = [], []
    for part, post_of in parts:
        replies.append(among := _KeyedComments(part[0], defaultdict(list), False))
        for row, record in enumerate(_records(part, notes)):
            if row in post_of:
                label, place = match_columns(record.cells, options).get("label"), f"row {row + 1}"
                columns = reply_columns((n for n in record.cells if n != label), options)
                among.by_key[post_of[row]] += raw_comments(
                    record.cells, columns, options, "", place
                )
            else:
                posts.append(record)
        if post_of:
            notes.tally("Rows that are replies", f"in {part[0].name or 'memory'}", len(post_of))
    if posts:
        named = keys_in_names(posts, comments, options)
        replies += (_comments_in(t, posts[0], named.get(t, ""), options, notes) for t in comments)
        yield from _attached(posts, replies, {t.name: t for t in tables}, options, notes)
