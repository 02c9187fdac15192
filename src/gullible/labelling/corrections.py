"""Reading a returned review sheet: what the reviewer changed, and on which items."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from gullible.corpus.fields import Record, first_named, plain
from gullible.corpus.item import LABELS, Corpus, Item
from gullible.corpus.read import read_sheet
from gullible.corpus.rows.cells import as_id, as_text
from gullible.corpus.rows.classes import label_key
from gullible.errors import GullibleError
from gullible.labelling.sheet import TEXT, Suspect, identity
from gullible.stats import Estimate, proportion
from gullible.storage.sheets import spellings

DROP, _AGREED = "drop", "ok"
_KEY = re.compile(r"(fake|real)-(\w{12})-(\w{12})")
_COLUMNS = {plain(field.name) for field in fields(Suspect)}


@dataclass(frozen=True)
class SampleReview:
    """What the random sample says of all the labels."""

    rows: int
    unanswered: int
    noise_rate: Estimate  # an unanswered row may be wrong, so it widens the upper end


@dataclass(frozen=True)
class Decisions:
    changes: dict[str, str]  # item id -> DROP, or the `label_key` of its new label
    sample: SampleReview | None


class _ItemFinder:
    """Finds the item that a row showed, though the data was since sorted or the ids were rounded."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.taken = corpus, set[str]()
        self.by_post, self.by_text = (defaultdict[str, list[Item]](list) for _ in range(2))
        self.by_id = {spelling: item for item in corpus.items for spelling in spellings(item.id)}
        self.by_id |= {item.id: item for item in corpus.items}
        for item in corpus.items:
            self.by_post[identity(item, corpus.numbered)[0]].append(item)
            for spelling in set(spellings(item.subject[:TEXT])):
                self.by_text["".join(spelling.split())].append(item)

    def by_key(self, key: re.Match[str], where: str) -> Item:
        alike, numbered = self.by_post[key[2]], self.corpus.numbered
        found = [item for item in alike if identity(item, numbered)[1] == key[3]]
        if not found and numbered and len(alike) == 1:  # it may have had more comments since
            found = list(alike)
        # Of items that differ in nothing else, take one with the label that the reviewer saw.
        found.sort(key=lambda item: (item.id in self.taken, item.label != key[1]))
        if not found:
            raise GullibleError(
                f"{where}: {self.corpus.source} no longer has the item that this row showed. Delete the row."
            )
        self.taken.add(found[0].id)
        return found[0]

    def by_cells(self, record: Record) -> Item:
        """For a sheet with no `key`: by id, and by text where the sheet has it."""
        where, text = record.where, as_text(record.cell("text"), record.where)
        alike = self.by_text["".join(text.split())]
        if text and len(alike) == 1 and self.corpus.numbered:
            return alike[0]
        if not text and self.corpus.numbered:
            raise GullibleError(
                f"{where}: {self.corpus.source} has no ids, so the sheet needs its `key` or `text` column."
            )
        if (item := self.by_id.get(identifier := as_id(record.cell("id"), where))) is None:
            raise GullibleError(
                f"{where}: {self.corpus.source} has no item with the id {identifier!r}."
            )
        if text and item not in alike:
            raise GullibleError(
                f"{where}: the item {identifier!r} is no longer the one that this row showed."
            )
        return item


def _require_columns(records: Sequence[Record], answers: set[str], sheet: Path) -> None:
    """Answers in a column of another name would be lost without a word."""
    if not records:
        raise GullibleError(f"{sheet} has no rows.")
    columns = list(records[0].cells)
    for column in (name for name in columns if plain(name) not in _COLUMNS):
        values = {label_key(as_text(r.cells.get(column), r.where)) for r in records} - {""}
        answered = any(as_text(record.cell("corrected"), record.where) for record in records)
        if not answered and (values & answers or not first_named(["corrected"], columns)):
            raise GullibleError(
                f"{sheet} has no answers under `corrected`. If they are under `{column}`, give that column this name."
            )
    if not first_named(["corrected", "label"], columns):
        raise GullibleError(f"{sheet} has no column `corrected`.")


def _sample_review(wrong: Sequence[bool | None]) -> SampleReview | None:
    if all(answer is None for answer in wrong):
        return None
    least = proportion(np.array([answer is True for answer in wrong]))
    most = proportion(np.array([answer is not False for answer in wrong]))
    return SampleReview(len(wrong), wrong.count(None), Estimate(least.value, least.low, most.high))


def read_decisions(corpus: Corpus, sheet: Path) -> Decisions:
    """An answer is the `corrected` cell, or a `label` cell that the reviewer edited."""
    records, items = read_sheet(sheet), _ItemFinder(corpus)
    classes: dict[str, str] = {**corpus.classes, **{label: label for label in LABELS}}
    _require_columns(records, {*classes, DROP}, sheet)
    changes, sampled = dict[str, str](), list[bool | None]()
    for record in records:
        where = record.where
        label, answer, written = (
            as_text(record.cell(n), where) for n in ("label", "corrected", "key")
        )
        if not (key := _KEY.fullmatch(written)) and written:
            raise GullibleError(
                f"{where}: the `key` has been edited, so the row's item is not known."
            )
        item = None if key else items.by_cells(record)
        shown = key[1] if key else item and item.label
        if not answer and classes.get(label_key(label), label) not in (shown, ""):
            if not key and record.cell("suspicion") is not None:
                raise GullibleError(
                    f"{where}: its `label` is not the data's, and with no `key` it is not known which "
                    "was changed. Put the right label under `corrected`."
                )
            answer = label
        if (value := label_key(answer)) not in (*classes, DROP, _AGREED, ""):
            raise GullibleError(f"{where}: write fake, real, {DROP} or {_AGREED}, not {answer!r}.")
        if as_text(record.cell("randomsample"), where) and value != DROP:
            sampled.append(classes.get(value, shown) != shown if value else None)
        if value in ("", _AGREED) or classes.get(value) == shown:
            continue
        item = items.by_key(key, where) if key else item
        assert item is not None
        earlier = changes.setdefault(item.id, value)
        if classes.get(earlier, earlier) != classes.get(value, value):
            raise GullibleError(f"{where}: an earlier row gives {item.id!r} another answer.")
    labels = {item.id: item.label for item in corpus.items}
    changes = {
        name: value for name, value in changes.items() if classes.get(value, value) != labels[name]
    }
    return Decisions(changes, _sample_review(sampled))
