"""What a cell holds: a text, an id, a count, or JSON."""

import ast
import json
import math
import re
from collections.abc import Sequence
from typing import Any

from gullible.corpus import limits
from gullible.errors import GullibleError

_ROUNDED = re.compile(r"\d\.\d+E\+\d\d", re.IGNORECASE)
_COUNT = re.compile(r"-?\d[\d.,]*[kKM]?|True|False")
_PROSE = re.compile(r"[^\W\d]{2,} [^\W\d]+ [^\W\d]{2}|[^\W\d\0-\x7f]{8}")
_DECODER = json.JSONDecoder()
_SURROGATE = re.compile("[\ud800-\udfff]")


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and math.isnan(value))


def is_number(value: object) -> bool:
    return isinstance(value, (str, int, float)) and bool(_COUNT.fullmatch(str(value).strip()))


def is_prose(value: object) -> bool:
    """Whether it has three words in a row, or their like in a script without spaces."""
    return isinstance(value, str) and bool(_PROSE.search(value[:500]))


def as_text(
    value: object, where: str, limit: int = limits.TEXT_CHARACTERS, strip: bool = True
) -> str:
    if not isinstance(value, str):
        if isinstance(value, (dict, list, tuple, bytes)):
            raise GullibleError(f"{where}: expected text, found {type(value).__name__}.")
        if is_blank(value):
            return ""
        value = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    if len(value) > limit:
        limits.check(len(value), limit, where, "characters in one text")
    # Half an emoji, left where an exporter cut a text short, cannot be saved or tokenised.
    whole = value if value.isascii() or value.isprintable() else _SURROGATE.sub("\ufffd", value)
    return whole.strip() if strip else whole


def plain_texts(values: Sequence[Any], limit: int) -> tuple[str, ...] | None:
    """The usual list, of valid strings, checked all at once and less its blanks; None for any other."""
    try:
        fits = len("".join(values).encode()) <= limit
    except TypeError, UnicodeError:
        return None
    return tuple(filter(None, map(str.strip, values))) if fits else None


def as_id(value: object, where: str) -> str:
    if type(value) is int or (type(value) is str and value.isalnum() and len(value) < 1000):
        return str(value)
    rounded = isinstance(value, float) and abs(value) >= 1e15
    if rounded or (isinstance(value, str) and _ROUNDED.fullmatch(value)):
        raise GullibleError(
            f"{where}: the id {value} has lost digits, as long numbers do in a spreadsheet. "
            "Export the column as text, or number the rows with --column id="
        )
    text = as_text(value, where)
    return text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text


def parse_json(text: str, where: str) -> Any:
    try:  # for one line, `json.loads` spends as long on the space around a value as on the value
        value, end = _DECODER.raw_decode(text := text.strip())
        if end < len(text):
            raise json.JSONDecodeError("Extra data", text, end)
    except RecursionError:
        raise GullibleError(
            f"{where}: more than the limit of {limits.NESTING} levels of nesting."
        ) from None
    except ValueError as error:
        raise GullibleError(f"{where}: not valid JSON ({error}).") from error
    if end > 2 * limits.NESTING and text.count("[") + text.count("{") > limits.NESTING:
        limits.check_nesting(value, where)
    return value


def parse_list(cell: str, where: str) -> Any:
    try:
        return parse_json(cell, where)
    except GullibleError:
        try:  # pandas saves a list in Python's notation. NumPy leaves out the commas as well,
            tree = ast.parse(cell, mode="eval").body  # and Python would join those into one.
            if isinstance(tree, ast.List) and (
                len(tree.elts) > 1 or not re.search(r"""['"]\s+['"]""", cell)
            ):
                return json.loads(json.dumps(ast.literal_eval(tree)))
        except SyntaxError, ValueError, TypeError, RecursionError, MemoryError:
            pass
        raise
