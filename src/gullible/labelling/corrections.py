"""Applying a returned review sheet."""

from dataclasses import replace
from pathlib import Path

from gullible.corpus.cells import as_id, as_text
from gullible.corpus.classes import label_key
from gullible.corpus.item import LABELS, Corpus, Label
from gullible.corpus.read import read_sheet
from gullible.errors import GullibleError
from gullible.storage.sheets import spellings


def corrected(corpus: Corpus, sheet: Path) -> tuple[Corpus, int]:
    """The corpus with the sheet's labels, and how many changed.

    A correction is the `corrected` cell or, where that is empty, the `label` cell as returned.
    """
    ids = {spelling: item.id for item in corpus.items for spelling in spellings(item.id)}
    ids |= {item.id: item.id for item in corpus.items}
    classes = corpus.classes | {str(label): label for label in LABELS}
    labels: dict[str, Label] = {}
    for record in read_sheet(sheet):
        where = record.where
        if (identifier := as_id(record.cell("id"), where)) not in ids:
            raise GullibleError(f"{where}: {corpus.source} has no item with the id {identifier!r}.")
        if value := as_text(record.cell("corrected"), where) or as_text(
            record.cell("label"), where
        ):
            if (label := classes.get(label_key(value))) is None:
                raise GullibleError(f"{where}: a label must be fake or real, not {value!r}.")
            if labels.setdefault(ids[identifier], label) != label:
                raise GullibleError(
                    f"{where}: an earlier row gives {identifier!r} the other label."
                )
    items = [replace(item, label=labels.get(item.id, item.label)) for item in corpus.items]
    changed = sum(new.label != old.label for new, old in zip(items, corpus.items, strict=True))
    return replace(corpus, items=items), changed
