"""What a cell holds: a text, an id, or comments."""

import ast
import json
import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from gullible.corpus import limits
from gullible.corpus.fields import COMMENT_NAMES, NAMES, PARENT_NAMES, first_named, other_cells
from gullible.corpus.item import Reply
from gullible.corpus.options import ReadOptions
from gullible.corpus.rows.times import oldest_first, parse_times
from gullible.errors import GullibleError

_ROUNDED = re.compile(r"\d\.\d+E\+\d\d", re.IGNORECASE)
_LIST = re.compile(r"""\[\s*(["'{]|\]$)""")
_SURROGATE = re.compile("[\ud800-\udfff]")


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and math.isnan(value))


def as_text(
    value: object, where: str, limit: int = limits.TEXT_CHARACTERS, strip: bool = True
) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        if isinstance(value, dict | list | tuple | bytes):
            raise GullibleError(f"{where}: expected text, found {type(value).__name__}.")
        if is_blank(value):
            return ""
        value = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    if len(value) > limit:
        limits.check(len(value), limit, where, "characters in one text")
    # Half an emoji, left where an exporter cut a text short, cannot be saved or tokenised.
    whole = value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    return whole.strip() if strip else whole


def as_id(value: object, where: str) -> str:
    rounded = isinstance(value, float) and abs(value) >= 1e15
    if rounded or (isinstance(value, str) and _ROUNDED.fullmatch(value)):
        raise GullibleError(
            f"{where}: the id {value} has lost digits, as long numbers do in a spreadsheet. "
            "Export the column as text, or number the rows with --column id="
        )
    text = as_text(value, where)
    return text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text


def parse_json(text: str | bytes, where: str) -> Any:
    try:
        value = json.loads(text)
    except RecursionError:
        raise GullibleError(
            f"{where}: more than the limit of {limits.NESTING} levels of nesting."
        ) from None
    except ValueError as error:
        raise GullibleError(f"{where}: not valid JSON ({error}).") from error
    if isinstance(text, bytes) or text.count("[") + text.count("{") > limits.NESTING:
        limits.check_nesting(value, where)
    return value


class Comments(NamedTuple):
    texts: tuple[str, ...] = ()
    joined: bool | None = False  # split at `::`; None for a blank cell, which does not show
    problem: str | None = None  # a commenter can cause one, so it must stop only this item
    described: tuple[Reply, ...] = ()


def read_comments(value: Any, where: str, options: ReadOptions) -> Comments:
    """Comments from a list of strings or objects, a JSON cell, or a cell joined by `::`."""
    if isinstance(value, Comments):
        return value
    if not (listed := isinstance(value, (list, tuple))):
        if is_blank(value):
            return Comments(joined=None)
        if not isinstance(value, str | int | float):
            raise GullibleError(f"{where}: comments must be a list, not {type(value).__name__}.")
    joined = not (listed or _LIST.match(str(value).strip()))
    try:
        if not listed:
            cell = as_text(value, where, limits.ROW_CHARACTERS)
            value = cell.split("::") if joined else _parse_list(cell, where)
        limits.check(len(value), limits.COMMENTS, where, "comments on one item")
        limit, replies = limits.COMMENT_CHARACTERS, tuple[Reply, ...]()
        if any(isinstance(comment, dict) for comment in value):
            replies = _replies(value, where, options)
            value = [reply.text for reply in replies]
        texts = [as_text(comment, where, limit) for comment in value]
    except GullibleError as error:
        return Comments((), joined, str(error))
    return Comments(tuple(filter(None, texts)), joined, None, replies)


@lru_cache(maxsize=1024)
def _reply_columns(names: tuple[str, ...]) -> tuple[str | None, ...]:
    return tuple(first_named(own, names) for own in (COMMENT_NAMES, NAMES["time"], PARENT_NAMES))


def _replies(comments: Sequence[Any], where: str, options: ReadOptions) -> tuple[Reply, ...]:
    objects: list[dict[Any, Any]] = [c if isinstance(c, dict) else {"text": c} for c in comments]
    columns = [_reply_columns(tuple(cells)) for cells in objects]
    try:
        times = parse_times(
            [c.get(own[1]) for c, own in zip(objects, columns, strict=True)], options.dates
        )
    except GullibleError as error:
        raise GullibleError(f"{where}: {error}") from error
    replies = []
    for cells, own, time in zip(objects, columns, times, strict=True):
        if own[0] is None:
            raise GullibleError(f"{where}: a comment has no `text`, only {', '.join(cells)}.")
        parent = as_text(cells.get(own[2]), where) or None
        replies.append(Reply(as_text(cells[own[0]], where), time, parent, other_cells(cells, own)))
    return tuple(oldest_first(replies))


def _parse_list(cell: str, where: str) -> Any:
    try:
        return parse_json(cell, where)
    except GullibleError:
        try:  # pandas saves a list in Python's notation. NumPy leaves out the commas as well,
            tree = ast.parse(cell, mode="eval").body  # and Python would join those into one.
            if isinstance(tree, ast.List) and (
                len(tree.elts) > 1 or not re.search(r"""['"]\s+['"]""", cell)
            ):
                return json.loads(json.dumps(ast.literal_eval(tree)))
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            pass
        raise
