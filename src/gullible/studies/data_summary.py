"""The data that a result was measured on."""

from dataclasses import dataclass

from gullible.corpus.item import Corpus, Kind


@dataclass(frozen=True)
class DataSummary:
    source: str
    fingerprint: str
    kind: Kind
    words: dict[str, str]
    split: str
    overlap_checked: bool = True

    @classmethod
    def of(cls, corpus: Corpus, split: object, overlap_checked: bool = True) -> DataSummary:
        return cls(
            corpus.source,
            corpus.fingerprint,
            corpus.kind,
            corpus.words,
            str(split),
            overlap_checked,
        )
