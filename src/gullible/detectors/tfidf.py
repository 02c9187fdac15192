"""`tfidf`, the plain baseline: logistic regression on TF-IDF of words and pairs of words."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.special import expit
lazy from sklearn.linear_model import LogisticRegression

from gullible.corpus.item import Item, Kind, is_fake
from gullible.detectors.protocol import Training
from gullible.hardware import one_blas_thread
from gullible.storage.folders import State
from gullible.text.folding import fold
from gullible.text.ngrams import Grams, Tfidf

_WORDS = Grams("word", 2)
_PENALTY = 0.1  # L2; rows of unit length need a weak one


def _columns(items: Sequence[Item]) -> list[list[str]]:
    """Posts and comments have features of their own, so that a long thread does not drown its post."""
    return [
        [fold(item.content) for item in items],
        ["\n".join(map(fold, item.comments)) for item in items],
    ]


class TfidfBaseline:
    kinds: ClassVar[tuple[Kind, ...]] = ("thread", "article", "account")
    needs_encoder = False

    def __init__(self, vectorisers: Sequence[Tfidf], weights: np.ndarray, bias: float) -> None:
        self.vectorisers, self.weights, self.bias = vectorisers, weights, bias

    @classmethod
    def fit(cls, training: Training) -> Self:
        items = [*training.items, *training.planted]
        fitted = [Tfidf.fit(_WORDS, texts) for texts in _columns(items)]
        features = sparse.hstack([own for _, own in fitted], format="csr", dtype=float)
        with one_blas_thread():
            model = LogisticRegression(alpha=_PENALTY, max_iter=1000).fit(features, is_fake(items))
        return cls([own for own, _ in fitted], model.coef_[0], float(model.intercept_[0]))

    def __call__(self, items: Sequence[Item]) -> np.ndarray:
        pairs = zip(self.vectorisers, _columns(items), strict=True)
        features = sparse.hstack([own.transform(texts) for own, texts in pairs], format="csr")
        return expit(features @ self.weights + self.bias)

    def state(self) -> State:
        parts = {str(n): own.state() for n, own in enumerate(self.vectorisers)}
        return State("logistic", {"bias": self.bias}, {"weights": self.weights}, parts)

    @classmethod
    def from_state(cls, state: State) -> Self:
        vectorisers = [Tfidf.from_state(part) for part in state.parts.values()]
        return cls(vectorisers, state.arrays["weights"], state.config["bias"])
