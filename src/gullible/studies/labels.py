"""A ranking of a corpus's labels by how likely each is to be wrong."""

from collections.abc import Callable
from dataclasses import dataclass, field

from gullible.corpus.item import Corpus
from gullible.detectors.protocol import Detector, Training
from gullible.labelling.corrections import SampleReview
from gullible.labelling.sheet import Suspect, review_sheet
from gullible.labelling.suspicion import held_out_logits, noise_rate
from gullible.stats import Estimate
from gullible.storage.files import NOT_IN_JSON


@dataclass(frozen=True)
class LabelReview:
    source: str
    items: int
    noise_rate: Estimate  # among the items that the model is surest of, so a lower bound
    conflicting_duplicates: int
    suspects: list[Suspect] = field(metadata=NOT_IN_JSON)


@dataclass(frozen=True)
class Corrections:
    out: str
    changed: int
    dropped: int
    sample: SampleReview | None


def review_labels(
    corpus: Corpus,
    seed: int,
    encoder: str | None,
    fit: Callable[[Training], Detector] | None = None,
) -> LabelReview:
    items = corpus.labelled
    logits = held_out_logits(Training(items, seed, encoder), fit)
    suspects = review_sheet(items, logits, corpus.numbered, seed)
    return LabelReview(
        corpus.source,
        len(items),
        noise_rate(items, logits),
        sum(bool(s.conflicts_with) for s in suspects),
        suspects,
    )
