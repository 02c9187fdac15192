"""TF-IDF of word or character n-grams, hashed a whole batch at a time in NumPy.

Several times quicker than scikit-learn's vectorisers, and a stored model holds no words.
"""

import itertools
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse

from gullible.storage.folders import State
from gullible.text.tokens import normalise, tokenise

_BITS = 22
_MIX = np.uint32(2654435761)
_CHARACTERS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Grams:
    unit: Literal["word", "character"]
    longest: int
    cased: bool = False

    def _symbols(self, texts: Sequence[str]) -> tuple[np.ndarray, list[int]]:
        """A number for each word or character of the texts in turn, and how many each text has."""
        if self.unit == "word":
            tokens = [tokenise(text, not self.cased) for text in texts]
            hashes = map(zlib.crc32, map(str.encode, itertools.chain.from_iterable(tokens)))
            return np.fromiter(hashes, np.uint32), list(map(len, tokens))
        plain = [normalise(text if self.cased else text.lower()) for text in texts]
        return np.frombuffer("".join(plain).encode("utf-32-le"), np.uint32), list(map(len, plain))

    def counts(self, texts: Sequence[str]) -> sparse.csr_array:
        """[texts, 2**_BITS]."""
        flat, sizes = self._symbols(texts)
        owner = np.repeat(np.arange(len(texts)), sizes)
        keys, rolling = [], np.ones(len(flat) + 1, np.uint32)
        for size in range(1, self.longest + 1):
            rolling = (rolling[:-1] ^ flat[size - 1 :]) * _MIX
            rolling = (rolling ^ (rolling >> 15)) * _MIX
            starts = owner[: len(rolling)]
            keys.append((starts << _BITS | rolling >> (32 - _BITS))[starts == owner[size - 1 :]])
        cells, counts = np.unique(np.concatenate(keys), return_counts=True)
        ends = np.searchsorted(cells, np.arange(len(texts) + 1) << _BITS).astype(np.int32)
        columns = (cells & (2**_BITS - 1)).astype(np.int32)
        return sparse.csr_array(
            (counts.astype(np.float32), columns, ends), shape=(len(texts), 2**_BITS)
        )


def _by_size(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    start = size = 0
    for index, text in enumerate(texts):
        if size > _CHARACTERS_AT_ONCE:
            yield texts[start:index]
            start, size = index, 0
        size += len(text)
    yield texts[start:]


class Tfidf:
    """Unit rows of sublinear TF-IDF, over the n-grams that enough training texts share."""

    def __init__(self, grams: Grams, buckets: np.ndarray, idf: np.ndarray) -> None:
        self.grams, self.buckets, self.idf = grams, buckets, idf

    @classmethod
    def fit(
        cls, grams: Grams, texts: Sequence[str], min_df: int = 2
    ) -> tuple[Tfidf, sparse.csr_array]:
        parts, frequency = list(map(grams.counts, _by_size(texts))), np.zeros(2**_BITS, int)
        for counts in parts:
            np.add.at(frequency, counts.indices, 1)
        buckets = np.flatnonzero(frequency >= min_df).astype(np.int32)
        buckets = buckets if len(buckets) else np.zeros(1, np.int32)
        fitted = cls(
            grams,
            buckets,
            (np.log((1 + len(texts)) / (1 + frequency[buckets])) + 1).astype(np.float32),
        )
        for number, counts in enumerate(parts):  # in place, so that two copies are never whole
            parts[number] = fitted._weigh(counts)
        return fitted, sparse.vstack(parts, format="csr")

    @cached_property
    def _columns(self) -> np.ndarray:
        columns = np.full(2**_BITS, -1, np.int32)
        columns[self.buckets] = np.arange(len(self.buckets))
        return columns

    def __getstate__(self) -> dict[str, object]:
        return {"grams": self.grams, "buckets": self.buckets, "idf": self.idf}

    def _weigh(self, counts: sparse.csr_array) -> sparse.csr_array:
        columns = self._columns[counts.indices]
        values = (1 + np.log(counts.data)) * self.idf[columns] * (columns >= 0)
        matrix = sparse.csr_array(
            (values, columns.clip(0), counts.indptr), shape=(counts.shape[0], len(self.idf))
        )
        matrix.eliminate_zeros()
        norms = np.sqrt(matrix.power(2) @ np.ones(len(self.idf), np.float32))
        matrix.data /= np.repeat(norms, np.diff(matrix.indptr))
        return matrix

    def transform(self, texts: Sequence[str]) -> sparse.csr_array:
        parts = [self._weigh(self.grams.counts(part)) for part in _by_size(texts)]
        return parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")

    def state(self) -> State:
        return State("tfidf", vars(self.grams), {"buckets": self.buckets, "idf": self.idf})

    @classmethod
    def from_state(cls, state: State) -> Tfidf:
        return cls(Grams(**state.config), state.arrays["buckets"], state.arrays["idf"])
