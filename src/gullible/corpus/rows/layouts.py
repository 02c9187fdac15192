"""What the columns of one table mean, settled from its first rows."""

import re
from typing import NamedTuple

from gullible.corpus.fields import (
    COMMENT_ONLY_NAMES,
    NAMES,
    Record,
    first_named,
    label_columns,
    match_columns,
    plain,
)
from gullible.corpus.names import CLASS_WORDS
from gullible.corpus.notes import Notes
from gullible.corpus.options import ReadOptions
from gullible.corpus.rows.cells import is_blank, is_number, is_prose
from gullible.corpus.rows.comments import Comments, read_comments
from gullible.errors import GullibleError

PEEK = 200  # the rows that settle it
_SCALARS = {name for field in ("account", "event", "label", "lang") for name in NAMES[field]}
TEXT_FIELDS = "text", "title", "label", "event", "split", "lang"
_NUMBERED = re.compile(r"(\D+)(\d+)(?:text|body)?")


class Layout(NamedTuple):
    columns: dict[str, str]
    texts: list[tuple[str, str]]  # the fields that are plain text, with their columns
    id: str | None
    numbered: list[str]  # `comment_1`, `comment_2`, ...
    date: str | None  # beside a `time` that may be only the time of day
    others: list[str]


class TableLayouts:
    """A layout for each set of columns, since in JSON each row may have its own."""

    def __init__(self, head: list[Record], options: ReadOptions, notes: Notes) -> None:
        self.head, self.options, self.notes = head, options, notes
        self.is_count: dict[str, bool] = {}  # exports often have a `replies` that says how many
        self.known: dict[tuple[str, ...], tuple[Layout, list[str]]] = {}
        self._joined = set[bool | None]()  # what its cells of comments have shown
        for record in head:
            cell = record.cells.get(self.of(record).columns.get("comments", ""))
            self.is_joined(read_comments(cell, "", options, Notes()))

    def is_joined(self, comments: Comments) -> bool:
        """Whether the table joins comments by `::`, so that one can pass for several.

        If any cell does, all may: one that is a JSON list could be a single comment's text.
        """
        self._joined.add(comments.joined)
        return True in self._joined or False not in self._joined

    def of(self, record: Record) -> Layout:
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

    def _layout(self, record: Record) -> Layout:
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
        texts = [(field, columns[field]) for field in TEXT_FIELDS if field in columns]
        key = columns.get("id", columns.get("account") if "comments" in columns else None)
        return Layout(columns, texts, key, numbered, date, others)


def _no_text(record: Record, has_comments: bool) -> str:
    cells = {name: cell for name, cell in record.cells.items() if not isinstance(cell, Comments)}
    found = ", ".join(f"{name} ({str(cell)[:20]!r})" for name, cell in list(cells.items())[:15])
    advice = "Give --column text=NAME" + ", or --column text= if these are accounts" * has_comments
    if all(is_blank(cell) or is_number(cell) for cell in cells.values()):
        advice = "It has only ids or numbers, and Gullible fetches nothing"
    return f"{record.where}: no column holds the text. {advice}. Found: {found}."
