"""The review sheet: every label by suspicion, with a random sample marked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gullible.corpus.checks import duplicate_groups, has_conflict
from gullible.corpus.folds import sample
from gullible.corpus.item import LABELS, Item
from gullible.labelling.suspicion import suspicion
from gullible.storage.fingerprints import fingerprint

SAMPLE = 100
TEXT = 500  # characters


@dataclass(frozen=True)
class Suspect:
    """A row of the review sheet. `corrected` is for the reviewer to fill in."""

    id: str
    label: str
    suspicion: float
    conflicts_with: str
    text: str
    corrected: str
    random_sample: str
    key: str


def identity(item: Item, numbered: bool) -> tuple[str, str]:
    """Digests of its post, and of its id; or of its comments, where ids only number the rows."""
    return item.fingerprint[:12], fingerprint(item.comments if numbered else item.id)[:12]


def review_sheet(
    items: Sequence[Item], logits: np.ndarray, numbered: bool, seed: int
) -> list[Suspect]:
    """A row's `key` says which label and item it showed, in a form that no spreadsheet alters."""
    rivals: dict[str, str] = {}
    for group in filter(has_conflict, duplicate_groups(items)):
        opposed = {label: [i.id for i in group if i.label != label][:5] for label in LABELS}
        rivals |= {item.id: " ".join(opposed[item.label or "real"]) for item in group}
    doubt, sampled = suspicion(items, logits), {item.id for item in sample(items, SAMPLE, seed)}
    ranked = ((items[row], float(doubt[row])) for row in np.argsort(-doubt, kind="stable"))
    return [
        Suspect(
            id=item.id,
            label=str(item.label),
            suspicion=round(p, 6),
            conflicts_with=rivals.get(item.id, ""),
            text=item.subject[:TEXT],
            corrected="",
            random_sample="yes" * (item.id in sampled),
            key="-".join([str(item.label), *identity(item, numbered)]),
        )
        for item, p in ranked
    ]
