"""A ranking of a corpus's labels by how likely each is to be wrong."""

from dataclasses import dataclass, field

from gullible.corpus.item import Corpus
from gullible.detectors.protocol import Training
from gullible.labelling.suspicion import Suspect, held_out_logits, noise_rate, rank
from gullible.stats import Estimate
from gullible.storage.files import NOT_IN_JSON


@dataclass(frozen=True)
class LabelReview:
    source: str
    items: int
    noise_rate: Estimate
    conflicting_duplicates: int
    suspects: list[Suspect] = field(metadata=NOT_IN_JSON)


@dataclass(frozen=True)
class Corrections:
    out: str
    changed: int


def review_labels(corpus: Corpus, seed: int, encoder: str | None) -> LabelReview:
    items = corpus.labelled
    logits = held_out_logits(Training(items, seed, encoder))
    suspects = rank(items, logits)
    return LabelReview(
        corpus.source,
        len(items),
        noise_rate(items, logits),
        sum(bool(s.conflicts_with) for s in suspects),
        suspects,
    )
