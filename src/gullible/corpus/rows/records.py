"""Records to rows, one at a time: the one place where every format's cells get their meaning."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from gullible.corpus import limits
from gullible.corpus.fields import NAMES, Record, match_columns, other_cells, plain
from gullible.corpus.item import Item
from gullible.corpus.options import ReadOptions
from gullible.corpus.rows.cells import as_id, as_text, is_blank, read_comments
from gullible.corpus.rows.classes import label_key
from gullible.errors import GullibleError

_PEEK = 200
_COUNT = re.compile(r"\d[\d.,]*[kKM]?")
_PARTS: dict[str, Literal["train", "test"] | None] = {"": None, "test": "test", "testing": "test"}
_PARTS |= dict.fromkeys(["train", "training", "val", "valid", "validation", "dev"], "train")


@dataclass(frozen=True, slots=True)
class Row:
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


def rows_of(
    records: Iterable[Record], options: ReadOptions, source: str, notes: list[str]
) -> Iterator[Row]:
    """One row for each item, as it is read. Only a table of accounts' posts is held in memory."""
    layouts: dict[tuple[str, ...], dict[str, str]] = {}
    ids: set[str] = set()
    posts: dict[str, list[Row]] = defaultdict(list)
    head = list(itertools.islice(records := iter(records), _PEEK))
    counts = set() if "comments" in options.columns else _count_columns(head)
    notes += [
        f"`{name}` holds numbers, so it is taken for a count and not for comments."
        for name in sorted(counts)
    ]
    joined = _blanks_are_joined(head, counts, options)
    for number, record in enumerate(itertools.chain(head, records), 1):
        layout = tuple(record.cells)
        if layout not in layouts:
            layouts[layout] = _columns(record, counts, options)
        columns = layouts[layout]
        row = _row(record, columns, number, options, joined)
        joined |= row.item.joined
        if "account" in columns and "comments" not in columns:
            if not (account := as_id(record.cells[columns["account"]], record.where)):
                raise GullibleError(f"{record.where}: the post has no account.")
            posts[account].append(row)
            continue
        if row.item.id in ids:
            raise GullibleError(
                f"{record.where}: the id {row.item.id!r} is on an earlier row too. Make ids unique, "
                "number the rows with --column id= or, for accounts' posts, give --column account=NAME."
            )
        ids.add(row.item.id)
        yield row
    if not layouts:
        raise GullibleError(f"{source} holds no items.")
    for field, name in options.columns.items():
        if name and not any(field in columns for columns in layouts.values()):
            raise GullibleError(
                f"{source} has no column {name!r}. It has: {', '.join(next(iter(layouts)))}."
            )
    yield from (_account(account, rows, options) for account, rows in posts.items())


def _count_columns(records: list[Record]) -> set[str]:
    """Exports often have a column `replies` that says only how many there are."""
    cells = defaultdict(list)
    for record in records:
        for name, cell in record.cells.items():
            if plain(name) in NAMES["comments"] and not is_blank(cell):
                cells[name].append(
                    isinstance(cell, str | int | float) and _COUNT.fullmatch(str(cell).strip())
                )
    return {name for name, numeric in cells.items() if all(numeric)}


def _blanks_are_joined(head: list[Record], counts: set[str], options: ReadOptions) -> bool:
    """Whether an empty cell of comments is one that would be split at `::` once it was filled."""
    for record in head:
        column = match_columns((name for name in record.cells if name not in counts), options).get(
            "comments", ""
        )
        if (joined := read_comments(record.cells.get(column), "", options).joined) is not None:
            return joined
    return True


def _columns(record: Record, counts: set[str], options: ReadOptions) -> dict[str, str]:
    columns = match_columns((name for name in record.cells if name not in counts), options)
    if not columns.keys() & {"text", "title", "comments"}:
        found = ", ".join(
            f"{name} ({str(cell)[:20]!r})" for name, cell in list(record.cells.items())[:15]
        )
        raise GullibleError(
            f"{record.where}: no column holds the text. Give --column text=NAME. Found: {found}."
        )
    return columns


def _row(
    record: Record, columns: dict[str, str], number: int, options: ReadOptions, joined: bool
) -> Row:
    where, cells = record.where, {field: record.cells[name] for field, name in columns.items()}
    text, title, label, event, part, lang = (
        as_text(cells[field], where) if field in cells else ""
        for field in ("text", "title", "label", "event", "split", "lang")
    )
    if part.casefold() not in _PARTS:
        raise GullibleError(
            f"{where}: the split is {part!r}, not train or test. To ignore the column, give --column split="
        )
    identifier = as_id(
        cells.get("id", cells.get("account") if "comments" in cells else None), where
    )
    comments = read_comments(cells.get("comments", ()), where, options)
    item = Item(
        id=identifier or (f"row-{number}" if "id" in cells else str(number)),
        text=text,
        title=title,
        comments=comments.texts,
        event=event or None,
        split=_PARTS[part.casefold()],
        lang=lang or None,
        joined=joined if comments.joined is None else comments.joined,
        extra=other_cells(record.cells, columns.values()),
        described=comments.described,
    )
    return Row(
        where,
        item,
        label,
        cells.get("time"),
        columns,
        (record,),
        comments.problem,
        not identifier,
        cells.get("label"),
    )


def _account(account: str, rows: list[Row], options: ReadOptions) -> Row:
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
    posts = read_comments(cells, rows[0].where, options)
    item = replace(
        rows[0].item,
        id=account,
        text="",
        title="",
        comments=posts.texts,
        extra={},
        described=posts.described,
    )
    return replace(
        labelled[0],
        item=item,
        time=posts.described[0].time if posts.described else None,
        records=tuple(row.records[0] for row in rows),
        problem=posts.problem,
        numbered=False,
    )
