"""Records to rows, one at a time: the one place where every format's cells get their meaning."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import attrgetter
from typing import Any, NamedTuple

from gullible.corpus import limits
from gullible.corpus.fields import NAMES, Record, extra_of
from gullible.corpus.item import Item
from gullible.corpus.names import SPLITS
from gullible.corpus.notes import Notes
from gullible.corpus.options import ReadOptions
from gullible.corpus.rows.cells import as_id, as_text
from gullible.corpus.rows.classes import label_key
from gullible.corpus.rows.comments import Comments, read_comments
from gullible.corpus.rows.layouts import PEEK, TEXT_FIELDS, TableLayouts
from gullible.errors import GullibleError

_NO_TEXTS = dict.fromkeys(TEXT_FIELDS, "")
_NO_COMMENTS = Comments()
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


def rows_of(
    records: Iterable[Record], options: ReadOptions, source: str, notes: Notes
) -> Iterator[Row]:
    """One row for each item, as it is read. Only a table of accounts' posts is held in memory."""
    ids: dict[str, int] = {}
    posts: dict[str, list[Row]] = defaultdict(list)
    numbers, fields, names = itertools.count(1), set[str](), dict[str, None]()
    for _, table in itertools.groupby(records, attrgetter("table")):
        layouts = TableLayouts(head := list(itertools.islice(table, PEEK)), options, notes)
        earlier = len(ids)
        for record in itertools.chain(head, table):
            row = _row(record, layouts, next(numbers), options, notes)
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
    record: Record, layouts: TableLayouts, number: int, options: ReadOptions, notes: Notes
) -> Row:
    layout = layouts.of(record)
    where, cells, columns = record.where, record.cells, layout.columns
    texts = _NO_TEXTS.copy()
    for field, name in layout.texts:
        texts[field] = as_text(cells[name], where)
    text, title, label, event, part, lang = texts.values()
    split = SPLITS.get(part.casefold()) if part else None
    if part and not split:
        raise GullibleError(
            f"{where}: the split is {part!r}, not train or test. To ignore the column, give --column split="
        )
    own_id = as_id(cells[layout.id], where) if layout.id else ""
    comments = _NO_COMMENTS
    if "comments" in columns:
        cell = (
            [cells[n] for n in layout.numbered] if layout.numbered else cells[columns["comments"]]
        )
        comments = read_comments(cell, where, options, notes)
    time = cells[columns["time"]] if "time" in columns else None
    if layout.date and _CLOCK.match(str(time)):
        time = f"{str(cells[layout.date]).removesuffix(' 00:00:00')} {time}"
    item = Item(
        own_id or (f"row-{number}" if "id" in columns else str(number)),
        text,
        title,
        comments.texts,
        event=event or None,
        split=split,
        lang=lang or None,
        joined="comments" in columns and layouts.is_joined(comments),
        extra=extra_of(cells, layout.others) if layout.others else {},
        described=comments.described,
    )
    label_cell = cells[columns["label"]] if label else None
    return Row(
        where, item, label, time, columns, (record,), comments.problem, not own_id, label_cell
    )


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
    timeline = replace(rows[0].item, comments=posts.texts, described=posts.described)
    return labelled[0]._replace(
        item=replace(timeline, id=account, text="", title="", extra={}),
        time=posts.described[0].time if posts.described else None,
        records=tuple(row.records[0] for row in rows),
        problem=posts.problem,
        numbered=False,
    )
