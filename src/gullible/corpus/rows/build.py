"""Rows to a corpus: labels and times, whose meaning depends on all the rows together."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace

from gullible.corpus.item import LABELS, Corpus, Label
from gullible.corpus.names import HOW_TO_LABEL
from gullible.corpus.notes import Notes, some
from gullible.corpus.options import ReadOptions
from gullible.corpus.rows.classes import FAKE_WORDS, REAL_WORDS, assign_classes, label_key
from gullible.corpus.rows.records import Row
from gullible.corpus.rows.times import day_first, parse_time
from gullible.errors import GullibleError


def _without_repeats(rows: list[Row], classes: Mapping[str, Label]) -> tuple[list[Row], list[str]]:
    """A row for each item, and the ids that were given both labels. Those get none."""
    kept, conflicts = dict[str, Row](), dict[str, None]()
    for row in rows:
        first = kept.setdefault(row.item.id, row)
        if row.repeat and row.label and not first.label:
            kept[row.item.id] = row
        elif row.repeat and {classes.get(label_key(r.label)) for r in (first, row)} == set(LABELS):
            conflicts[row.item.id] = None
    kept |= {name: kept[name]._replace(label="") for name in conflicts}
    return list(kept.values()), list(conflicts)


def _possible_labels(rows: list[Row]) -> str:
    values = defaultdict[str, set[str]](set)
    for name, cell in (pair for row in rows[:1000] for pair in row.item.extra.items()):
        values[name].add(str(cell))
    few = [name for name, own in values.items() if 2 <= len(own) <= min(6, len(rows) / 2)]
    return f" Columns with a few values: {some(few, 8)}." if few else ""


def build_corpus(rows: list[Row], options: ReadOptions, source: str, notes: Notes) -> Corpus:
    first: dict[str, Row] = {}
    for row in rows:
        if row.problem:
            raise GullibleError(row.problem)
        if row.label:
            first.setdefault(label_key(row.label), row)
    examples = {
        key: f"{row.label[:30]}: {(row.item.headline or ' '.join(row.item.comments))[:80]!r} ({row.where})"
        for key, row in first.items()
    }
    column = next((row.columns["label"] for row in first.values()), "label")
    classes = assign_classes(examples, column, options) if first else {}
    rows, conflicts = _without_repeats(rows, classes)
    left_out = {
        row.item.id: first[key].label
        for row in rows
        if row.label and (key := label_key(row.label)) not in classes
    }
    words: dict[str, str] = {label: label for label in LABELS}
    for key, label in classes.items():
        if key in FAKE_WORDS | REAL_WORDS:
            words[label] = first[key].label.lower().removesuffix("s" if "rumo" in key else "")

    time_problem = None
    try:
        order = day_first((row.time for row in rows), options.dates)
        times = [parse_time(row.time, order, row.where, notes) for row in rows]
    except GullibleError as error:  # only a split by time needs them
        times, time_problem = [None] * len(rows), f"{source}: {error}"
        notes.append(f"Times were not read. {error}")

    items = [
        replace(row.item, label=classes.get(label_key(row.label)), time=time)
        for row, time in zip(rows, times, strict=True)
    ]
    if renamed := [f"{f} from `{name}`" for f, name in rows[0].columns.items() if f != name]:
        notes.append(f"Columns: {', '.join(renamed)}.")
    if any(key != label for key, label in classes.items()):
        meanings = (f"`{first[key].label}` is {label}" for key, label in sorted(classes.items()))
        notes.append(f"Labels: {', '.join(meanings)}.")
    if left_out:
        counts = ", ".join(
            f"{count} `{name}`" for name, count in Counter(left_out.values()).most_common(10)
        )
        notes.append(
            f"Other classes, kept without a label: {counts}. --fake-label and --real-label map them."
        )
    if not first:
        notes.append(f"No labels were found. {HOW_TO_LABEL}{_possible_labels(rows)}")
    elif blank := sum(not row.label for row in rows):
        notes.append(f"{blank} items have no label.")
    if empty := sum(not (item.content or item.comments) for item in items):
        notes.append(f"{empty} items have no text at all.")
    return Corpus(
        items,
        source,
        words,
        left_out,
        tuple(notes.sentences()),
        time_problem,
        classes,
        any(row.numbered for row in rows),
        {kind: list(names) for kind, names in notes.unread.items()},
        dict(notes.encodings),
        conflicts,
        {r.item.id: r.time for r, time in zip(rows, times, strict=True) if r.time and not time},
    )
