"""Ways of looking at an item. Each gives a kernel between items, and a ridge model sums them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from gullible.corpus.item import Item
from gullible.storage.folders import State
from gullible.text.encoder import get_encoder
from gullible.text.ngrams import Grams, Tfidf

_SHARPNESS = 2.0  # of the radial kernel on unit sentence vectors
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
    least: int = 2  # training items that must share an n-gram


class NgramView:
    """Scores in the primal: a weight for each n-gram and head."""

    def __init__(self, part: str, tfidf: Tfidf, weights: np.ndarray) -> None:
        self.part, self.tfidf, self.weights = part, tfidf, weights

    def features(self, items: Sequence[Item]) -> sparse.csr_array:
        return self.tfidf.transform([_TEXTS[self.part](item) for item in items])

    def scores(self, items: Sequence[Item]) -> np.ndarray:
        return self.features(items) @ self.weights.astype(float)

    def state(self) -> State:
        return State(
            "ngrams", {"part": self.part}, {"weights": self.weights}, {"tfidf": self.tfidf.state()}
        )


class VectorView:
    """Scores in the dual: a weight for each training item and head."""

    def __init__(self, part: str, encoder: str, support: np.ndarray, weights: np.ndarray) -> None:
        self.part, self.encoder, self.support, self.weights = (
            part,
            encoder,
            support.astype(float),
            weights,
        )

    def similarities(self, items: Sequence[Item]) -> np.ndarray:
        return _vectors(self.encoder, self.part, items) @ self.support.T

    def scores(self, items: Sequence[Item]) -> np.ndarray:
        return _radial(self.similarities(items)) @ self.weights

    def state(self) -> State:
        arrays = {"support": self.support.astype(np.float16), "weights": self.weights}
        return State("vectors", {"part": self.part, "encoder": self.encoder}, arrays)


def _vectors(encoder: str, part: str, items: Sequence[Item]) -> np.ndarray:
    return (
        get_encoder(encoder)
        .encode([_TEXTS[part](item) for item in items])
        .astype(np.float16)
        .astype(np.float32)
    )


def _radial(similarities: np.ndarray) -> np.ndarray:
    return np.exp(_SHARPNESS * (similarities - 1))


def _gram(rows: sparse.csr_array) -> np.ndarray:
    """Common n-grams go through a dense product, and the many rare ones through a sparse one."""
    common = np.bincount(rows.indices, minlength=rows.shape[1]) > 0.02 * rows.shape[0]
    columns = rows.tocsc()
    rare, dense = columns[:, ~common], columns[:, common]
    gram: np.ndarray = (rare.tocsr() @ rare.T).toarray()
    for start in range(0, dense.shape[1], 4096):
        block = dense[:, start : start + 4096].toarray()
        gram += block @ block.T
    return gram


class Design:
    """One view of the training items."""

    def __init__(self, view: View, items: Sequence[Item], encoder: Callable[[], str]) -> None:
        self.view = view
        self.rows: Any
        if view.grams:
            least = min(view.least, 1 + len(items) // 20)
            self.tfidf, self.rows = Tfidf.fit(
                view.grams, [_TEXTS[view.part](item) for item in items], least
            )
        else:
            self.encoder = encoder()
            self.rows = _vectors(self.encoder, view.part, items)

    def kernel(self, members: np.ndarray) -> np.ndarray:
        rows = self.rows[members]
        return np.float32(self.view.weight) * (
            _gram(rows) if self.view.grams else _radial(rows @ rows.T)
        )

    def fitted(self, dual: np.ndarray) -> NgramView | VectorView:
        weights = (self.view.weight * dual).astype(np.float32)
        if self.view.grams:
            return NgramView(self.view.part, self.tfidf, self.rows.T @ weights)
        return VectorView(self.view.part, self.encoder, self.rows, weights)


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
    )
