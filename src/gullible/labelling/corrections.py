"""Applying a returned review sheet."""

from dataclasses import replace
from pathlib import Path

from gullible.corpus.classes import label_key
from gullible.corpus.fields import as_id, as_text, first_named
from gullible.corpus.item import LABELS, Corpus, Label
from gullible.corpus.read import read_sheet
from gullible.errors import GullibleError
from gullible.storage.sheets import spellings


def corrected(corpus: Corpus, sheet: Path) -> tuple[Corpus, int]:
    """The corpus with the sheet's labels, and how many changed.

    A correction is the `corrected` cell or, where that is empty, the `label` cell as returned.
    """
    ids = {spelling: item.id for item in corpus.items for spelling in spellings(item.id)} | {
        item.id: item.id for item in corpus.items
    }
    classes = {label_key(word): label for label in LABELS for word in (label, corpus.words[label])}
    labels: dict[str, Label] = {}
    for record in read_sheet(sheet):
        identifier, *cells = (
            record.cells.get(first_named([name], record.cells) or name)
            for name in ("id", "corrected", "label")
        )
        if (identifier := as_id(identifier, record.where)) not in ids:
            raise GullibleError(
                f"{record.where}: {corpus.source} has no item with the id {identifier!r}."
            )
        if value := as_text(cells[0], record.where) or as_text(cells[1], record.where):
            if label_key(value) not in classes:
                raise GullibleError(f"{record.where}: a label must be fake or real, not {value!r}.")
            if (
                labels.setdefault(ids[identifier], classes[label_key(value)])
                != classes[label_key(value)]
            ):
                raise GullibleError(
                    f"{record.where}: an earlier row gives {identifier!r} the other label."
                )
    items = [replace(item, label=labels.get(item.id, item.label)) for item in corpus.items]
    return replace(corpus, items=items), sum(
        a.label != b.label for a, b in zip(items, corpus.items, strict=True)
    )
