"""Which column is which."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, NamedTuple

from gullible.corpus.notes import Notes
from gullible.corpus.options import ReadOptions
from gullible.errors import GullibleError

_POSTS = "post submission article news tweet story video thread source"
_TIMES = "createdat createdutc createdtime timestamp time datetime date publishdate publishedat published created"
_TEXTS = "body content fulltext textoriginal textdisplay rawcontent"
_LAST_TEXTS = "article post tweet statement claim message caption texto texte 正文 内容"


def _names(names: str, prefixes: str = "", endings: str = "") -> list[str]:
    return names.split() + [a + b for b in endings.split() for a in prefixes.split()]


FAKE_FLAGS = _names(
    "isfake fake isfakenews isrumour isrumor rumour rumor isspreader spreader ismisinformation misinformation"
)
REAL_FLAGS = _names("isreal real istrue")
_LABELS = ["label", "labels", *FAKE_FLAGS, *REAL_FLAGS, *_names("class verdict veracity")]
COMMENT_ONLY_NAMES = _names("comment", "comment reply", "text body content")
# The usual names of each field, without case or punctuation, the surest first.
NAMES = {
    "id": _names(
        "idstr id itemid articleid newsid postid tweetid submissionid videoid statusid threadid conversationid uid uri"
    ),
    "text": _names(f"text selftext {_TEXTS}", _POSTS, "text body content selftext")
    + _names(_LAST_TEXTS),
    "title": _names("title headline heading titulo titre 标题", _POSTS, "title headline"),
    "comments": _names("comments replies reactions responses posts tweets") + COMMENT_ONLY_NAMES,
    "label": _LABELS + _names("groundtruth goldlabel rating target truth category"),
    "event": _names("event eventname"),
    "time": _names(_TIMES, _POSTS, _TIMES),
    "split": _names("split partition"),
    "account": _names("account accountid"),
    "lang": _names("lang language"),
}
COMMENT_NAMES = [*COMMENT_ONLY_NAMES, "text", "body", "reply", *NAMES["text"], "comments"]
# The fields of a row that is a comment. `thread` holds its post's id, `parent` what it answers.
REPLY_NAMES = {
    "thread": _names(
        "threadid conversationid linkid rootid submissionid postid videoid sourcetweetid"
    ),
    "parent": _names(
        "parent parentid parentcommentid parenttweetid inreplytostatusidstr inreplytostatusid inreplytotweetid inreplytoid inreplyto "
        "replyto replytoid referencedtweetsrepliedtoid referencedtweets"
    ),
    "comment": COMMENT_NAMES,
    "id": _names("commentid replyid idstr id tweetid statusid postid mid uri"),
    "time": _names("", "comment reply", _TIMES) + NAMES["time"],
    "comments": _names("replies comments children"),
}
_FLATTENED = re.compile(r"^((data|snippet|toplevelcomment)\.)+")  # by pandas.json_normalize


class Record(NamedTuple):
    """A row as its file has it."""

    where: str
    cells: Mapping[str, Any]
    place: int = 0  # the line or row at which it starts, from 1; 0 if it has none to itself
    header: Sequence[str] = ()  # of a sheet, where blank names may repeat
    table: str = ""  # the name of its table

    def cell(self, *names: str) -> Any:
        """The first of these columns that there is, in any case or spacing; or None."""
        column = first_named(names, self.cells)
        return None if column is None else self.cells[column]


@dataclass(eq=False)
class Table:
    """Records that can be read more than once: a file, a sheet, or a named list in JSON."""

    name: str  # its file's path, less the suffix; then the sheet, after a slash
    records: Callable[[Notes], Iterator[Record]]
    # Where rows differ in their columns: finds at least all the names that any row has.
    scan: Callable[[], Iterable[str]] | None = None
    named: dict[str, str] = field(default_factory=dict)  # the cells that its name gives

    @cached_property
    def sample(self) -> dict[str, Any]:
        """The columns of its first records, each with a filled cell if there is one."""
        head = list(islice(self.records(Notes()), 20))
        return {name: cell for record in head for name, cell in record.cells.items()} | {
            name: cell for record in head for name, cell in record.cells.items() if cell
        }


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    folded = _FLATTENED.sub("", unicodedata.normalize("NFKD", name).casefold())
    return "".join(filter(str.isalnum, folded))


def first_named(names: Iterable[str], columns: Iterable[str]) -> str | None:
    by_plain = {plain(column): column for column in reversed(list(columns))}
    return next((by_plain[name] for name in names if name in by_plain), None)


def match_columns(columns: Iterable[str], options: ReadOptions) -> dict[str, str]:
    """An item's field -> the column that holds it."""
    return _item_columns(tuple(columns), tuple(options.columns.items()))


@lru_cache(maxsize=1024)
def _item_columns(columns: tuple[str, ...], chosen: tuple[tuple[str, str], ...]) -> dict[str, str]:
    if unknown := dict(chosen).keys() - (fields := NAMES | REPLY_NAMES):
        raise GullibleError(
            f"--column: no field is called {min(unknown)!r}. Fields: {', '.join(fields)}."
        )
    given = {f: first_named([plain(n)] * bool(n), columns) for f, n in chosen if f in NAMES}
    free = [column for column in columns if column not in given.values()]
    found = {field: first_named(names, free) for field, names in NAMES.items()} | given
    if found["title"] and not found["text"] and "text" not in given:
        found["text"] = first_named(["description"], free)  # with no title, it is an account's
    labels = [name for name in free if plain(name).endswith("label")]
    if len(labels) == 1 and not found["label"] and "label" not in given:
        found["label"] = labels[0]
    return {field: column for field, column in found.items() if column is not None}


class ReplyColumns(NamedTuple):
    """The columns of a row that is a comment."""

    thread: str
    parent: str
    text: str
    id: str
    time: str
    nested: str  # its own replies
    others: tuple[str, ...]


ABSENT = "\0"  # in `ReplyColumns`, a column that the row lacks


def reply_columns(columns: Iterable[str], options: ReadOptions) -> ReplyColumns:
    return _reply_columns(tuple(columns), tuple(options.columns.items()))


@lru_cache(maxsize=1024)
def _reply_columns(columns: tuple[str, ...], chosen: tuple[tuple[str, str], ...]) -> ReplyColumns:
    given, found = dict(chosen), dict[str, str]()
    given.setdefault("comment", given.get("text") or "comment")
    for name, usual in REPLY_NAMES.items():
        names = [plain(given[name]), *usual] if given.get(name) else usual * (name not in given)
        found[name] = first_named(names, (c for c in columns if c not in found.values())) or ABSENT
    taken = found["parent"], found["comment"], found["time"], *label_columns(columns, given)
    others = tuple(name for name in columns if name and name not in taken)
    return ReplyColumns._make([*found.values(), others])


def label_columns(columns: Iterable[str], given: Mapping[str, str]) -> list[str]:
    """Those that hold the label or a copy of it, and that a model must therefore never see."""
    names = {*_LABELS, "truth", "groundtruth", plain(given.get("label") or "label")}
    return [c for c in columns if plain(c) in names or "label" in plain(c)]


def other_cells(cells: Mapping[str, Any], used: Container[str | None]) -> dict[str, Any]:
    return extra_of(cells, [name for name in cells if name and name not in used])


def extra_of(cells: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """These cells. Those of an object called `extra`, as exports have, count too."""
    extra = {name: cells[name] for name in names}
    if "extra" in extra and isinstance(extra["extra"], dict | None):
        inner = extra.pop("extra") or {}
        labels = label_columns(map(str, inner), {})
        extra |= {name: cell for name, cell in inner.items() if name not in labels}
    return extra
