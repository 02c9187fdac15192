"""The gate of a mixture of two experts: the probability that an item is about a known event.

It is logistic regression on two features: how near the item's sentence vector is to the training
items', and how strongly its words name one of the training events. Meaning alone would take one
siege for another.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit
lazy from sklearn.linear_model import LogisticRegression

from gullible.batches import batches
from gullible.corpus.item import Item
from gullible.detectors.kernel.views import WORDS, WordTable, texts_of
from gullible.text.ngrams import Tfidf

_NEIGHBOURS = 10
_LEAST_USES = 3  # items of an event that must have a word, for it to be a keyword
_FOLDS = 10


def _nearness(similarities: np.ndarray) -> np.ndarray:
    """[items, support vectors] -> [items]: the mean cosine similarity of the nearest."""
    count = min(_NEIGHBOURS, similarities.shape[1])
    return np.partition(similarities, -count, axis=1)[:, -count:].mean(axis=1)


def keyword_weights(words: sparse.csr_array, events: np.ndarray) -> sparse.csr_array:
    """[words, events]: pointwise Kullback-Leibler divergence, p log(p / q), where it is positive.

    `words` is [items, words]. p is the share of the event's items that have the word, and q that
    of all other items.
    """
    sizes = np.bincount(events, minlength=1)
    members = sparse.eye_array(len(sizes), format="csr")[events]
    uses = (words.sign().T @ members).tocoo()
    inside = uses.data / (sizes[uses.col] + 1)
    outside = (uses.sum(axis=1)[uses.row] - uses.data + 1) / (len(events) - sizes[uses.col] + 1)
    uses.data = inside * np.log(inside / outside).clip(0) * (uses.data >= _LEAST_USES)
    uses.eliminate_zeros()
    return uses.tocsr()


def _keyness(words: sparse.csr_array, weights: sparse.csr_array) -> np.ndarray:
    """[items]: for whichever event each item names most strongly."""
    return np.sqrt((words.sign() @ weights).toarray().max(axis=1))


@dataclass(frozen=True)
class Gate:
    coefficients: Sequence[float]  # one for each feature, and then the intercept
    keywords: WordTable | None  # models of format version 1 go by nearness alone

    @classmethod
    def fit(
        cls,
        part: str,
        items: Sequence[Item],
        vectors: np.ndarray,
        clusters: np.ndarray,
        events: np.ndarray,
    ) -> Gate:
        """Each item is a known example with its near-duplicates left out, and an unknown one
        with its whole event left out."""
        tfidf, words = Tfidf.fit(WORDS, texts_of(part, items), _LEAST_USES)

        def held_out(groups: np.ndarray) -> np.ndarray:
            features, folds = np.zeros((len(items), 2)), groups % _FOLDS
            for rows in batches(np.arange(len(items)), 512):
                similarities = vectors[rows] @ vectors.T
                features[rows, 0] = _nearness(similarities * (groups[rows, None] != groups))
            for held in (folds == fold for fold in np.unique(folds)):
                weights = keyword_weights(words[~held], events[~held])
                features[held, 1] = _keyness(words[held], weights)
            return features

        examples = np.vstack([held_out(clusters), held_out(events)])
        fitted = LogisticRegression(alpha=0.01).fit(examples, np.repeat([True, False], len(items)))
        keywords = WordTable(part, tfidf, keyword_weights(words, events))
        return cls([*fitted.coef_[0].tolist(), float(fitted.intercept_[0])], keywords)

    def __call__(self, items: Sequence[Item], similarities: np.ndarray) -> np.ndarray:
        features = [_nearness(similarities)]
        if self.keywords:
            features.append(_keyness(self.keywords.features(items), self.keywords.matrix))
        return expit(np.dot(self.coefficients[:-1], features) + self.coefficients[-1])
