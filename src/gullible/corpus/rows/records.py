"""Records to rows, one at a time: the one place where every format's cells get their meaning."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import attrgetter
from typing import Any, NamedTuple

from gullible.corpus import limits
from gullible.corpus.fields import (
    COMMENT_ONLY_NAMES,
    NAMES,
    Record,
    extra_of,
    first_named,
    label_columns,
    match_columns,
    plain,
)
from gullible.corpus.item import Item
from gullible.corpus.names import CLASS_WORDS, SPLITS
from gullible.corpus.notes import Notes
from gullible.corpus.options import ReadOptions
from gullible.corpus.rows.cells import as_id, as_text, is_blank, is_number, is_prose
from gullible.corpus.rows.classes import label_key
from gullible.corpus.rows.comments import Comments, read_comments
from gullible.errors import GullibleError

PEEK = 200  # rows of a table from which the meaning of its columns is settled
_SCALARS = {name for field in ("account", "event", "label", "lang") for name in NAMES[field]}
_TEXT_FIELDS = "text", "title", "label", "event", "split", "lang"
_NO_COMMENTS = Comments()
_NUMBERED = re.compile(r"(\D+)(\d+)(?:text|body)?")
_CLOCK = re.compile(r"\s*\d\d?:\d\d")


class Row(NamedTuple):
    """An item whose label and time are still as written: their meaning depends on other rows."""

    where: str
    item: Item
    label: str
    time: Any
    columns: dict[str, str]
    records: tuple[Record, ...]  # one, or one for each of an account's posts
    problem: str | None  # why its comments could not be read
    numbered: bool  # its id is only its number
    label_cell: Any  # with its type
    repeat: bool = False  # an earlier row is the same item, though perhaps not with this label


class _Layout(NamedTuple):
    columns: dict[str, str]
    texts: list[tuple[str, str]]  # the fields that are plain text, with their columns
    id: str | None
    numbered: list[str]  # `comment_1`, `comment_2`, ...
    date: str | None  # beside a `time` that may be only the time of day
    others: list[str]


class _TableLayouts:
    """What the columns of one table mean. In JSON each row may have other ones."""

    def __init__(self, head: list[Record], options: ReadOptions, notes: Notes) -> None:
        self.head, self.options, self.notes = head, options, notes
        self.is_count: dict[str, bool] = {}  # exports often have a `replies` that says how many
        self.known: dict[tuple[str, ...], tuple[_Layout, list[str]]] = {}
        # Whether an empty cell of comments would be split at `::` once it was filled.
        cells = (r.cells.get(self.of(r).columns.get("comments", "")) for r in head)
        shown = (read_comments(cell, "", options, Notes()).joined for cell in cells)
        self.joined = next((joined for joined in shown if joined is not None), True)

    def of(self, record: Record) -> _Layout:
        layout, unsettled = self.known.get(names := tuple(record.cells), (None, names))
        if layout is None or (unsettled and not all(is_blank(record.cells[n]) for n in unsettled)):
            usual = [n for n in names if plain(n) in NAMES["comments"] and n not in self.is_count]
            for name in usual * ("comments" not in self.options.columns):
                cells = [r.cells.get(name) for r in (record, *self.head)]
                if numbers := [is_number(cell) for cell in cells if not is_blank(cell)]:
                    self.is_count[name] = 2 * sum(numbers[1:] or numbers) > len(numbers[1:])
            layout = self._layout(record)
            unsettled = [name for name in usual if name not in self.is_count]
            self.known[names] = layout, unsettled * ("comments" not in self.options.columns)
        return layout

    def _holds_classes(self, name: str) -> bool:
        cells = (record.cells.get(name) for record in self.head[:20])
        values = {plain(cell) for cell in cells if isinstance(cell, str) and len(cell) < 20} - {""}
        return values <= CLASS_WORDS and bool(values - {"true", "false"})

    def _layout(self, record: Record) -> _Layout:
        given, names = self.options.columns, list(record.cells)
        counts = [name for name in names if self.is_count.get(name)]
        self.notes += (
            f"`{name}` holds numbers, so it is taken for a count and not for comments."
            for name in counts
        )
        nested = [
            n for n in names if isinstance(record.cells[n], dict | list) and plain(n) in _SCALARS
        ]
        columns = match_columns((n for n in names if n not in counts + nested), self.options)
        stems = [plain(given["comments"])] if "comments" in given else COMMENT_ONLY_NAMES
        stems = stems + ["comments", "reply", "replies"] * ("comments" not in given)
        parts = {name: _NUMBERED.fullmatch(plain(name)) for name in names}
        places = {name: int(m[2]) for name, m in parts.items() if m and m[1] in stems}
        numbered = sorted(places, key=places.__getitem__) * ("comments" not in columns)
        if numbered:
            columns = columns | {"comments": numbered[0]}
        # The column that would be the label counts too, so that `--column label=` leaks nothing.
        labels = [*label_columns(names, given), first_named(NAMES["label"], names)]
        labels += (name for name in names if self._holds_classes(name))
        unread = [name for name in names if name and name not in (*columns.values(), *numbered)]
        others = [name for name in unread if name not in labels]
        prose = [n for n in others if any(is_prose(r.cells.get(n)) for r in self.head[:20])]
        self.notes.skip("columns of text", prose)
        self.notes.skip("columns", (n for n in unread if n not in (*prose, *counts, "extra")))
        of_accounts = (
            not prose
            or "account" in columns
            or given.get("text") == ""
            or plain(columns.get("comments", "")) in ("posts", "tweets")
        )
        if not (columns.keys() & {"text", "title"} or ("comments" in columns and of_accounts)):
            raise GullibleError(_no_text(record, "comments" in columns))
        date = first_named(["date"], others) if plain(columns.get("time", "")) == "time" else None
        texts = [(field, columns[field]) for field in _TEXT_FIELDS if field in columns]
        key = columns.get("id", columns.get("account") if "comments" in columns else None)
        return _Layout(columns, texts, key, numbered, date, others)


def _no_text(record: Record, has_comments: bool) -> str:
    cells = {name: cell for name, cell in record.cells.items() if not isinstance(cell, Comments)}
    found = ", ".join(f"{name} ({str(cell)[:20]!r})" for name, cell in list(cells.items())[:15])
    advice = "Give --column text=NAME" + ", or --column text= if these are accounts" * has_comments
    if all(is_blank(cell) or is_number(cell) for cell in cells.values()):
        advice = "It has only ids or numbers, and Gullible fetches nothing"
    return f"{record.where}: no column holds the text. {advice}. Found: {found}."


def rows_of(
    records: Iterable[Record], options: ReadOptions, source: str, notes: Notes
) -> Iterator[Row]:
    """One row for each item, as it is read. Only a table of accounts' posts is held in memory."""
    ids: dict[str, int] = {}
    posts: dict[str, list[Row]] = defaultdict(list)
    numbers, fields, names = itertools.count(1), set[str](), dict[str, None]()
    for _, table in itertools.groupby(records, attrgetter("table")):
        layouts = _TableLayouts(head := list(itertools.islice(table, PEEK)), options, notes)
        earlier = len(ids)
        for record in itertools.chain(head, table):
            layout = layouts.of(record)
            row = _row(record, layout, next(numbers), options, layouts.joined, notes)
            layouts.joined |= row.item.joined
            if record.header and _is_footer(row):
                notes.tally("Rows of totals or units, left out", row.where)
            elif "account" in row.columns and "comments" not in row.columns:
                if not (account := as_id(record.cells[row.columns["account"]], record.where)):
                    raise GullibleError(f"{record.where}: the post has no account.")
                posts[account].append(row)
            else:
                yield _identified(row, ids, record.table * bool(earlier), notes)
        fields.update(field for layout, _ in layouts.known.values() for field in layout.columns)
        names = names or dict.fromkeys(head[0].cells)
    if not names:
        raise GullibleError(f"{source} holds no items.")
    for field, name in options.columns.items():
        if name and field in NAMES.keys() - fields:
            raise GullibleError(f"{source} has no column {name!r}. It has: {', '.join(names)}.")
    for account, rows in posts.items():
        yield _identified(_account(account, rows, options, notes), ids, "", notes)


def _is_footer(row: Row) -> bool:
    """In a sheet that has ids and labels, a row with no label, no text and no id but `Total`."""
    if row.label or not row.columns.keys() >= {"id", "label"}:
        return False
    cells = row.item.content, "" if row.numbered else row.item.id, *row.item.comments
    return all(cell.lower() in ("", "total", "totals", "sum") for cell in cells)


def _identified(row: Row, ids: dict[str, int], table: str, notes: Notes) -> Row:
    """An id is the user's own, unless another item has it. `ids` holds a hash of each item."""
    item = row.item
    story = hash((item.title, item.text, item.comments, item.split))
    if item.id not in ids:
        ids[item.id] = story
        return row
    for name in (item.id, *[f"{table}/{item.id}"] * bool(table), f"{item.id}#2"):
        known = ids.get(name)
        if known is None or known == story:
            ids[name] = story
            row = row._replace(item=replace(item, id=name))
            if known is not None:
                notes.tally("Repeated rows, read once", row.where)
                return row._replace(repeat=True)
            notes.tally("Ids that another item has, made unique", f"{item.id!r} as {name!r}")
            return row
    column = row.columns.get("id", "NAME")
    raise GullibleError(
        f"{row.where}: the id {item.id!r} is on several rows with different texts. If they are a post and then "
        f"its replies, give --column thread={column}; if an account's posts, --column account={column}; "
        "if unrelated items, --column id="
    )


def _row(
    record: Record, layout: _Layout, number: int, options: ReadOptions, joined: bool, notes: Notes
) -> Row:
    where, cells, columns = record.where, record.cells, layout.columns
    texts = {field: as_text(cells[name], where) for field, name in layout.texts}
    part = texts.get("split", "")
    if part and part.casefold() not in SPLITS:
        raise GullibleError(
            f"{where}: the split is {part!r}, not train or test. To ignore the column, give --column split="
        )
    identifier = as_id(cells[layout.id], where) if layout.id else ""
    held = [cells[name] for name in layout.numbered] if layout.numbered else None
    comments = (
        read_comments(held or cells[columns["comments"]], where, options, notes)
        if "comments" in columns
        else _NO_COMMENTS
    )
    time = cells[columns["time"]] if "time" in columns else None
    if layout.date and _CLOCK.match(str(time)):
        time = f"{str(cells[layout.date]).removesuffix(' 00:00:00')} {time}"
    item = Item(
        identifier or (f"row-{number}" if "id" in columns else str(number)),
        texts.get("text", ""),
        texts.get("title", ""),
        comments.texts,
        event=texts.get("event") or None,
        split=SPLITS[part.casefold()] if part else None,
        lang=texts.get("lang") or None,
        joined=joined if comments.joined is None else comments.joined,
        extra=extra_of(cells, layout.others) if layout.others else {},
        described=comments.described,
    )
    label, cell = (texts["label"], cells[columns["label"]]) if "label" in texts else ("", None)
    return Row(where, item, label, time, columns, (record,), comments.problem, not identifier, cell)


def _account(account: str, rows: list[Row], options: ReadOptions, notes: Notes) -> Row:
    limits.check(len(rows), limits.COMMENTS, rows[0].where, "posts on one account")
    labelled = [row for row in rows if row.label] or rows
    for row in rows:
        if row.item.split != rows[0].item.split or (
            row.label and label_key(row.label) != label_key(labelled[0].label)
        ):
            raise GullibleError(
                f"{row.where}: account {account!r} has another label or split at {labelled[0].where}. "
                "If each row is an item of its own, give --column account="
            )
    cells = [{"text": row.item.content, "time": row.time, "extra": row.item.extra} for row in rows]
    posts = read_comments(cells, rows[0].where, options, notes)
    item = replace(
        rows[0].item,
        id=account,
        text="",
        title="",
        comments=posts.texts,
        extra={},
        described=posts.described,
    )
    return labelled[0]._replace(
        item=item,
        time=posts.described[0].time if posts.described else None,
        records=tuple(row.records[0] for row in rows),
        problem=posts.problem,
        numbered=False,
    )
