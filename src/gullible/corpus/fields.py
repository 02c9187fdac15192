"""Which column is which."""

import unicodedata
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from gullible.corpus.options import ReadOptions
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
PARENT_NAMES = "parent parentid inreplyto inreplytostatusidstr inreplytostatusid replyto".split()
COMMENT_NAMES = ["comment", "commenttext", "reply", "replytext", "comments", *NAMES["text"]]


@dataclass(frozen=True, slots=True)
class Record:
    """A row as its file has it."""

    where: str
    cells: Mapping[str, Any]
    place: int = 0  # in a table: the line or row at which it starts, from 1
    header: Sequence[str] = ()  # of a sheet, where blank names may repeat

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


def other_cells(cells: Mapping[str, Any], used: Container[str | None]) -> dict[str, Any]:
    """The cells that no field took. Those of an object called `extra`, as exports have, count too."""
    others = {name: cell for name, cell in cells.items() if name and name not in used}
    if "extra" in others and isinstance(others["extra"], dict | None):
        others |= others.pop("extra") or {}
    return others
