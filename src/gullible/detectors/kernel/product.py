"""A product kernel: two posts are alike only if they share both their words and their meaning.

Under a sum of linear kernels, a word has the same weight in any post, so three strong words outvote
most posts. Under the product, a word counts only through the training posts that are about the
same thing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gullible.corpus.item import Item
from gullible.detectors.kernel.design import NgramDesign, VectorDesign
from gullible.detectors.kernel.views import WORDS, View, WordTable, rbf
from gullible.storage.folders import State

_WEIGHT = 4.0  # that of the summed views, so that the same penalties suit it


@dataclass(frozen=True)
class ProductView:
    """Scores in the dual. Its support is that of the vector view of the same part."""

    support: WordTable  # a column of TF-IDF for each training item
    weights: np.ndarray

    def word_weights(self, similarities: np.ndarray) -> np.ndarray:
        """[words]: the linear model that it is for one item, given that item's [support] similarities."""
        return self.support.matrix @ (rbf(similarities) * self.weights)

    def scores(self, items: Sequence[Item], similarities: np.ndarray) -> np.ndarray:
        shared = (self.support.features(items).astype(float) @ self.support.matrix).toarray()
        return (shared * rbf(similarities)) @ self.weights

    def state(self) -> State:
        return State("product", {}, {"weights": self.weights}, {"support": self.support.state()})

    @classmethod
    def from_state(cls, state: State) -> ProductView:
        return cls(WordTable.from_state(state.parts["support"]), state.arrays["weights"])


class ProductDesign:
    def __init__(self, sentences: VectorDesign, items: Sequence[Item]) -> None:
        self.words = NgramDesign(View(sentences.view.part, WORDS, _WEIGHT), WORDS, items)
        self.kernel = np.zeros((len(items), len(items)), np.float32)
        self.words.add_kernel(self.kernel, np.arange(len(items)))
        self.kernel *= rbf(sentences.vectors @ sentences.vectors.T)

    def fitted(self, dual: np.ndarray) -> ProductView:
        support = WordTable(self.words.view.part, self.words.tfidf, self.words.features.T.tocsr())
        return ProductView(support, (_WEIGHT * dual).astype(np.float32))
