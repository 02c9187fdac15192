"""What was read from a user's data, and what is wrong with it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gullible.corpus.checks import Finding, check_corpus
from gullible.corpus.item import LABELS, Corpus
from gullible.storage.files import NOT_IN_JSON


@dataclass(frozen=True)
class Description:
    source: str
    kind: str
    items: int
    comments: int
    labels: dict[str, int]
    other_classes: dict[str, int]
    unlabelled: int
    events: int
    split: dict[str, int]
    words: dict[str, str]
    notes: Sequence[str]
    unread: Mapping[str, Sequence[str]]
    encodings: Mapping[str, int]
    findings: list[Finding]
    fingerprint: str
    corpus: Corpus = field(metadata=NOT_IN_JSON)


def describe_corpus(corpus: Corpus) -> Description:
    items = corpus.items
    return Description(
        source=corpus.source,
        kind=corpus.kind,
        items=len(items),
        comments=sum(len(item.comments) for item in items),
        labels={label: sum(item.label == label for item in items) for label in LABELS},
        other_classes=dict(Counter(corpus.left_out.values())),
        unlabelled=len(items) - len(corpus.labelled),
        events=len({item.event for item in items} - {None}),
        split=dict(Counter(item.split for item in items if item.split)),
        words=corpus.words,
        notes=corpus.notes,
        unread=corpus.unread,
        encodings=corpus.encodings,
        findings=check_corpus(corpus),
        fingerprint=corpus.fingerprint,
        corpus=corpus,
    )
