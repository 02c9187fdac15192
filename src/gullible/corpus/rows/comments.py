"""An item's comments, from a cell or from rows of their own, with replies at any depth."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gullible.corpus import limits
from gullible.corpus.fields import ABSENT, ReplyColumns, extra_of, reply_columns
from gullible.corpus.item import Reply
from gullible.corpus.notes import Notes
from gullible.corpus.options import ReadOptions
from gullible.corpus.rows.cells import (
    as_text,
    is_blank,
    is_number,
    is_prose,
    parse_list,
    plain_texts,
)
from gullible.corpus.rows.envelopes import as_rows, is_rows, rows_in
from gullible.corpus.rows.times import day_first, oldest_first, parse_time
from gullible.errors import GullibleError

_LIST = re.compile(r"""\[\s*(["'{]|\]$)""")
_NESTED = list, tuple, dict
_NO_ID = {"nan", "None", "null", "NULL", "NA", "-1"}
_REPLIED_TO = re.compile(r"\{[^{}]*replied_to[^{}]*\}")


class Comments(NamedTuple):
    texts: tuple[str, ...] = ()
    joined: bool | None = False  # whether they were split at `::`; None for a blank cell
    problem: str | None = None  # why they were not read; it stops only this item
    described: tuple[Reply, ...] = ()


class RawComment(NamedTuple):
    """A comment whose text and time are still as written."""

    id: str
    parent: str
    text: Any
    time: Any
    extra: dict[str, Any]


def link_key(cell: Any) -> str:
    """An id, spelt alike in its own row and in the rows that point to it."""
    if cell is None:
        return ""
    key = str(cell.get("id", "") if type(cell) is dict else cell).strip()
    if key[:3] in ("t1_", "t3_"):  # Reddit's marks for a comment and a post
        return key[3:]
    if key[:2] in ("[{", "[]"):  # X's `referenced_tweets`, which also lists quoted posts
        found = _REPLIED_TO.search(key)
        return re.sub(r"\D", "", found[0]) if found else ""
    return "" if key in _NO_ID else key.removesuffix(".0")


def raw_comments(
    cells: Mapping[str, Any], columns: ReplyColumns, options: ReadOptions, parent: str, place: str
) -> list[RawComment]:
    """A comment, then the replies nested in it. If it has replies and no id, `place` serves as one."""
    _, parent_column, text_column, id_column, time_column, nested_column, others = columns
    own, parent = link_key(cells.get(id_column)), link_key(cells.get(parent_column)) or parent
    text, extra = cells.get(text_column), extra_of(cells, others)
    nested, below = cells.get(nested_column), []
    if isinstance(nested, _NESTED):
        extra.pop(nested_column, None)
        if not own and text is not None and nested:
            own = extra["id"] = f"#{place}"
        if nested_column == "children" and isinstance(nested, list):  # or else only their ids
            nested = [child for child in nested if isinstance(child, dict)]
        below = _nested_comments(nested, options, own or parent, f"{place}.")
    return [RawComment(own, parent, text, cells.get(time_column), extra), *below]


def require_text(raws: Sequence[RawComment], where: str) -> None:
    """A deleted comment may have no text. If none has one, it is under a name that is not known."""
    if all(raw.text is None for raw in raws):
        for name in (name for d in raws for name, cell in d.extra.items() if is_prose(cell)):
            raise GullibleError(
                f"{where}: the comments have no `text`. Give --column comment={name} if that is it."
            )


def _nested_comments(
    comments: Any, options: ReadOptions, parent: str = "", place: str = ""
) -> list[RawComment]:
    if isinstance(comments, dict):
        text = reply_columns(comments, options).text
        if text not in (ABSENT, "comments"):  # Hugging Face's sequence of structs
            comments = as_rows(comments) or comments
        elif is_rows([*comments.values()]) and [*rows_in(comments)] == [comments]:  # by id
            comments = [{"id": key, **row} for key, row in comments.items()]
    raws = []
    for number, row in enumerate(rows_in(comments), 1):
        if isinstance(row, dict):
            columns = reply_columns(row, options)
            if isinstance(inner := row.get(columns.text), list):  # {"comments": [...]}
                raws += _nested_comments(inner, options, parent, place)
            else:
                raws += raw_comments(row, columns, options, parent, f"{place}{number}")
        elif not (place and is_number(row)):  # nested numbers are the ids of replies
            raws.append(RawComment("", parent, row, None, {}))
    return raws


def ordered_comments(
    raws: Sequence[RawComment], day_first: bool, where: str, notes: Notes
) -> Comments:
    """Oldest first, less blank ones and those that overlapping pages gave twice."""
    replies, seen = [], dict[str, str]()
    try:
        limits.check(len(raws), limits.COMMENTS, where, "comments on one item")
        for own, parent, cell, time, extra in raws:
            if not (text := as_text(cell, where, limits.COMMENT_CHARACTERS)):
                notes.tally("Comments with no text, left out", where)
                continue
            if own and seen.get(own) == text:
                notes.tally("Repeated comments, read once", where)
                continue
            seen[own] = text
            time = parse_time(time, day_first, where, notes)
            replies.append(Reply(text, time, parent or None, extra))
    except GullibleError as error:
        return Comments(problem=str(error))
    replies = oldest_first(replies)
    return Comments(tuple([reply.text for reply in replies]), False, None, tuple(replies))


def read_comments(value: Any, where: str, options: ReadOptions, notes: Notes) -> Comments:
    """Comments from a list of strings or objects, a JSON cell, or a cell joined by `::`."""
    if (
        type(value) is list
        and len(value) <= limits.COMMENTS
        and (texts := plain_texts(value, limits.COMMENT_CHARACTERS)) is not None
    ):
        return Comments(texts)
    if isinstance(value, Comments):
        return value
    if not (listed := isinstance(value, _NESTED)):
        if is_blank(value):
            return Comments(joined=None)
        if not isinstance(value, str | int | float):
            raise GullibleError(f"{where}: comments must be a list, not {type(value).__name__}.")
    joined = not (listed or _LIST.match(str(value).strip()))
    try:
        if not listed:
            cell = as_text(value, where, limits.ROW_CHARACTERS)
            value = cell.split("::") if joined else parse_list(cell, where)
        limits.check(len(value), limits.COMMENTS, where, "comments on one item")
        if not isinstance(value, dict) and dict not in map(type, value):
            each = (as_text(cell, where, limits.COMMENT_CHARACTERS) for cell in value)
            texts = plain_texts(value, limits.COMMENT_CHARACTERS) or tuple(filter(None, each))
            return Comments(texts, joined)
        require_text(raws := _nested_comments(value, options), where)
        try:
            order = day_first((raw.time for raw in raws), options.dates)
        except GullibleError as error:
            raise GullibleError(f"{where}: {error}") from error
    except GullibleError as error:
        return Comments((), joined, str(error))
    return ordered_comments(raws, order, where, notes)
