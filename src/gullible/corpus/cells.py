"""What a cell holds: a text, an id, or comments."""

import ast
import json
import math
import re
from typing import Any

from gullible.corpus import limits
from gullible.corpus.fields import COMMENT_NAMES, NAMES, first_named
from gullible.corpus.options import ReadOptions
from gullible.corpus.times import oldest_first
from gullible.errors import GullibleError

_ROUNDED = re.compile(r"\d\.\d+E\+\d\d", re.IGNORECASE)
_SURROGATE = re.compile("[\ud800-\udfff]")


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and math.isnan(value))


def as_text(
    value: object, where: str, limit: int = limits.TEXT_CHARACTERS, strip: bool = True
) -> str:
    if not isinstance(value, str):
        if isinstance(value, dict | list | tuple | bytes):
            raise GullibleError(f"{where}: expected text, found {type(value).__name__}.")
        if is_blank(value):
            return ""
        value = str(int(value) if isinstance(value, float) and value.is_integer() else value)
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
    limits.check_nesting(value, where)
    return value


def as_comments(value: Any, where: str, options: ReadOptions) -> tuple[str, ...]:
    """Comments from a list of strings or objects, a JSON cell, or a cell joined by `::`."""
    if isinstance(value, str):
        value = _split_cell(value.strip(), where)
    elif is_blank(value):
        return ()
    elif isinstance(value, int | float):
        value = [value]
    if not isinstance(value, list | tuple):
        raise GullibleError(f"{where}: comments must be a list, not {type(value).__name__}.")
    limits.check(len(value), limits.COMMENTS, where, "comments on one item")
    if value and all(isinstance(comment, dict) for comment in value):
        times = [comment.get(first_named(NAMES["time"], comment)) for comment in value]
        value = oldest_first(value, times, options.dates, where)
    texts = (as_text(_comment_text(c, where), where, limits.COMMENT_CHARACTERS) for c in value)
    return tuple(text for text in texts if text)


def _comment_text(comment: object, where: str) -> object:
    if not isinstance(comment, dict):
        return comment
    key = first_named(COMMENT_NAMES, comment)
    if key is None:
        raise GullibleError(f"{where}: a comment has no `text`, only {', '.join(comment)}.")
    return comment[key]


def _split_cell(cell: str, where: str) -> Any:
    if not re.match(r"""\[\s*(["'{]|\]$)""", cell):
        return cell.split("::")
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
