"""Which column is which, and what a cell holds."""

import ast
import json
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from gullible.corpus import limits
from gullible.corpus.options import ReadOptions
from gullible.corpus.times import oldest_first
from gullible.errors import GullibleError

FAKE_FLAGS = "isfake fake isfakenews isrumour isrumor rumour rumor isspreader spreader ismisinformation misinformation".split()
REAL_FLAGS = "isreal real istrue".split()
# The usual names of each field, without case or punctuation, the surest first.
NAMES = {
    "id": "id itemid threadid articleid newsid postid tweetid idstr uid".split(),
    "text": "text body content fulltext articletext posttext tweettext article post tweet statement claim sourcetext message selftext texto".split(),
    "title": "title headline heading titulo".split(),
    "comments": "comments replies reactions responses posts tweets comment".split(),
    "label": [
        "label",
        "labels",
        *FAKE_FLAGS,
        *REAL_FLAGS,
        *"class verdict veracity rating target truth category".split(),
    ],
    "event": ["event", "eventname"],
    "time": "time timestamp createdat datetime date publishdate publishedat published created".split(),
    "split": ["split", "partition"],
    "account": ["account", "accountid"],
    "lang": ["lang", "language"],
}
COMMENT_NAMES = ["comment", "commenttext", "reply", "replytext", "comments", *NAMES["text"]]
_ROUNDED = re.compile(r"\d\.\d+E\+\d\d", re.IGNORECASE)
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Record:
    """A row as its file has it."""

    where: str
    cells: Mapping[str, Any]

    def cell(self, *names: str) -> Any:
        """The first of these columns that there is, in any case or spacing; or None."""
        column = first_named(names, self.cells)
        return None if column is None else self.cells[column]


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def first_named(names: Iterable[str], columns: Iterable[str]) -> str | None:
    by_plain = {plain(column): column for column in reversed(list(columns))}
    return next((by_plain[name] for name in names if name in by_plain), None)


def match_columns(columns: Iterable[str], options: ReadOptions) -> dict[str, str]:
    """Our field -> the column that holds it."""
    columns = list(columns)
    if unknown := set(options.columns) - set(NAMES):
        raise GullibleError(
            f"--column: no field is called {min(unknown)!r}. Fields: {', '.join(NAMES)}."
        )
    given = {
        field: first_named([plain(name)], columns)
        for field, name in options.columns.items()
        if name
    }
    free = [column for column in columns if column not in given.values()]
    usual = {
        field: first_named(names, free)
        for field, names in NAMES.items()
        if field not in options.columns
    }
    return {field: column for field, column in (usual | given).items() if column is not None}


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
