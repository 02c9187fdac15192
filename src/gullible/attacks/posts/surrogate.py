"""Surrogate models of the labels, which predict an edit's effect at no cost in calls."""

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from gullible.attacks.regression import logistic_weights
from gullible.storage.memo import Memo
from gullible.text.ngrams import Grams, Tfidf

_PENALTY = 0.125  # L2
_OPENING = 1000  # characters of each text, for the n-grams
_NGRAM_CHARACTERS = 600_000


def _sublinear(counts: np.ndarray) -> np.ndarray:
    return np.where(counts > 0, 1 + np.log(counts.clip(1)), 0)


class WordModel:
    """Logistic regression on the TF-IDF of words. Number 0 is the unknown word, which has no weight."""

    def __init__(self, texts: Sequence[Sequence[str]], truth: np.ndarray) -> None:
        bags = [Counter(map(str.lower, words)) for words in texts]
        frequency = Counter(itertools.chain.from_iterable(bags))
        shared = sorted(word for word, count in frequency.items() if count >= 2)
        self.numbers = {word: number for number, word in enumerate(shared, 1)}
        holders = np.array([frequency[word] for word in shared])
        self.idf = np.append(0, 1 + np.log((1 + len(bags)) / (1 + holders)))
        self.weights = logistic_weights(self._vectors(bags), truth, _PENALTY)

    def _vectors(self, bags: Sequence[Counter[str]]) -> sparse.csr_array:
        rows = np.repeat(np.arange(len(bags), dtype=np.int32), list(map(len, bags)))
        columns = self.numbered([*itertools.chain.from_iterable(bags)])
        values = _sublinear(np.array([n for bag in bags for n in bag.values()])) * self.idf[columns]
        values /= np.sqrt(np.bincount(rows, values**2) + 1e-9)[rows]
        return sparse.csr_array((values, (rows, columns)), (len(bags), len(self.idf)))

    def vectors(self, texts: Sequence[Sequence[str]]) -> sparse.csr_array:
        """[texts, words]: unit rows."""
        return self._vectors([Counter(map(str.lower, words)) for words in texts])

    def numbered(self, words: Sequence[str]) -> np.ndarray:
        return np.array([self.numbers.get(word.lower(), 0) for word in words], np.int32)

    def effects(self, words: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        """On the fake logit of a text of `words`, of putting each `new` word for its `old` one."""
        counts = np.bincount(words, minlength=len(self.idf))
        present = np.unique(words)
        values = _sublinear(counts[present]) * self.idf[present]
        dot, square = values @ self.weights[present], values @ values + 1
        dots, squares = np.full(len(old), dot), np.full(len(old), square)
        for changed, step in ((old, -1), (new, 1)):
            before, after = (_sublinear(counts[changed] + n) * self.idf[changed] for n in (0, step))
            dots += (after - before) * self.weights[changed]
            squares += after**2 - before**2
        return dots / np.sqrt(squares.clip(1)) - dot / np.sqrt(square)


class LetterModel:
    """Logistic regression on the TF-IDF of character n-grams, which survive a typo in part."""

    def __init__(self, texts: Sequence[str], truth: np.ndarray) -> None:
        texts = [text[:_OPENING] for text in texts]
        step = 1 + sum(map(len, texts)) // _NGRAM_CHARACTERS
        self.tfidf, features = Tfidf.fit(Grams("character", 4), texts[::step])
        self.weights = logistic_weights(features, truth[::step], _PENALTY) * self.tfidf.idf
        self._known = Memo[str, float]()

    def values(self, pieces: Sequence[str]) -> np.ndarray:
        """What each piece of text adds to the fake logit, before a text's length is divided out."""
        return np.array(self._known.values(pieces, self._values))

    def _values(self, pieces: Sequence[str]) -> list[float]:
        counts, buckets = self.tfidf.grams.counts(pieces), self.tfidf.buckets
        places = np.searchsorted(buckets, counts.indices).clip(max=len(buckets) - 1)
        counts.data = counts.data * self.weights[places] * (buckets[places] == counts.indices)
        return counts.sum(axis=1).tolist()
