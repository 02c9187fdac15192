"""Feature sets of an item (multi-view learning). Each gives a kernel, and a ridge model sums them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gullible.corpus.item import Item
from gullible.storage.folders import State
from gullible.text.encoder import get_encoder
from gullible.text.ngrams import Grams, Tfidf

WORDS = Grams("word", 1)
_SHARPNESS = 4.0  # of the RBF kernel on unit sentence vectors
_VERSION_1_SHARPNESS = 2.0
_TEXTS: dict[str, Callable[[Item], str]] = {
    "content": lambda item: item.content,
    "opening": lambda item: item.content[:1500],
    "headline": lambda item: item.headline[:300],
    "posts": lambda item: "\n".join(item.comments),
}


@dataclass(frozen=True)
class View:
    """N-grams of a part of the item or, with no `grams`, its sentence vector."""

    part: str
    grams: Grams | None
    weight: float = 1.0
    min_df: int = 2  # training items that must share an n-gram


class NgramView:
    """Scores in the primal: a weight for each n-gram and head."""

    def __init__(self, part: str, tfidf: Tfidf, weights: np.ndarray) -> None:
        self.part, self.tfidf, self.weights = part, tfidf, weights

    def scores(self, items: Sequence[Item]) -> np.ndarray:
        return self.tfidf.transform(texts_of(self.part, items)) @ self.weights.astype(float)

    def state(self) -> State:
        return State(
            "ngrams", {"part": self.part}, {"weights": self.weights}, {"tfidf": self.tfidf.state()}
        )


class VectorView:
    """Scores in the dual: a weight for each support vector and head."""

    def __init__(
        self,
        part: str,
        encoder: str,
        support: np.ndarray,
        weights: np.ndarray,
        sharpness: float = _SHARPNESS,
    ) -> None:
        self.part, self.encoder, self.weights = part, encoder, weights
        self.support, self.sharpness = support.astype(float), sharpness

    def similarities(self, items: Sequence[Item]) -> np.ndarray:
        return vectors_of(self.encoder, self.part, items) @ self.support.T

    def scores(self, similarities: np.ndarray) -> np.ndarray:
        return rbf(similarities, self.sharpness) @ self.weights

    def state(self) -> State:
        arrays = {"support": self.support.astype(np.float16), "weights": self.weights}
        config = {"part": self.part, "encoder": self.encoder, "sharpness": self.sharpness}
        return State("vectors", config, arrays)


@dataclass(frozen=True)
class WordTable:
    """A sparse matrix with a row for each word of a vocabulary."""

    part: str
    tfidf: Tfidf
    matrix: sparse.csr_array

    def features(self, items: Sequence[Item]) -> sparse.csr_array:
        """[items, words]."""
        return self.tfidf.transform(texts_of(self.part, items))

    def state(self) -> State:
        config = {"part": self.part, "columns": int(self.matrix.shape[1])}
        arrays = {name: getattr(self.matrix, name) for name in ("data", "indices", "indptr")}
        return State("words", config, arrays, {"tfidf": self.tfidf.state()})

    @classmethod
    def from_state(cls, state: State) -> WordTable:
        tfidf, arrays = Tfidf.from_state(state.parts["tfidf"]), state.arrays
        cells = arrays["data"], arrays["indices"], arrays["indptr"]
        matrix = sparse.csr_array(cells, (len(tfidf.idf), state.config["columns"]))
        matrix.check_format()
        return cls(state.config["part"], tfidf, matrix)


def texts_of(part: str, items: Sequence[Item]) -> list[str]:
    return [_TEXTS[part](item) for item in items]


def vectors_of(encoder: str, part: str, items: Sequence[Item]) -> np.ndarray:
    """Rounded as they are stored."""
    return get_encoder(encoder).encode(texts_of(part, items)).astype(np.float16).astype(np.float32)


def rbf(similarities: np.ndarray, sharpness: float = _SHARPNESS) -> np.ndarray:
    """The radial basis function kernel of unit vectors, from their cosine similarities."""
    kernel = sharpness * similarities
    kernel -= sharpness
    return np.exp(kernel, out=kernel)


def view_from_state(state: State) -> NgramView | VectorView:
    if state.type == "ngrams":
        return NgramView(
            state.config["part"], Tfidf.from_state(state.parts["tfidf"]), state.arrays["weights"]
        )
    return VectorView(
        state.config["part"],
        state.config["encoder"],
        state.arrays["support"],
        state.arrays["weights"],
        state.config.get("sharpness", _VERSION_1_SHARPNESS),
    )
