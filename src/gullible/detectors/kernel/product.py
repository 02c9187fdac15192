"""A product kernel: two posts are alike only if they share both their words and their meaning.

Under a sum of linear kernels, a word has the same weight in any post, so three strong words outvote
most posts. Under the product, a word counts only through the training posts that are about the
same thing.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from gullible.corpus.item import Item
from gullible.detectors.kernel.design import NgramDesign, VectorDesign
from gullible.detectors.kernel.ridge import LanczosRidge
from gullible.detectors.kernel.views import View, radial, texts_of
from gullible.storage.folders import State
from gullible.text.ngrams import Grams, Tfidf

_WORDS = Grams("word", 1)
_SHARPNESS = 4.0
_WEIGHT = 4.0  # that of the summed views, so that the same penalties suit it


class ProductView:
    """Scores in the dual. Its support is that of the vector view of the same part."""

    def __init__(
        self, part: str, tfidf: Tfidf, support: sparse.csr_array, weights: np.ndarray
    ) -> None:
        self.part, self.tfidf, self.support, self.weights = part, tfidf, support, weights

    def features(self, items: Sequence[Item]) -> sparse.csr_array:
        return self.tfidf.transform(texts_of(self.part, items))

    def word_weights(self, similarities: np.ndarray) -> np.ndarray:
        """[words]: the linear model that it is for one item, given that item's [support] similarities."""
        return self.support @ (radial(similarities, _SHARPNESS) * self.weights)

    def scores(self, items: Sequence[Item], similarities: np.ndarray) -> np.ndarray:
        shared = (self.features(items).astype(float) @ self.support).toarray()
        return (shared * radial(similarities, _SHARPNESS)) @ self.weights

    def state(self) -> State:
        arrays = {name: getattr(self.support, name) for name in ("data", "indices", "indptr")}
        arrays["weights"] = self.weights
        return State("product", {"part": self.part}, arrays, {"tfidf": self.tfidf.state()})

    @classmethod
    def from_state(cls, state: State) -> "ProductView":
        tfidf, arrays = Tfidf.from_state(state.parts["tfidf"]), state.arrays
        cells = arrays["data"], arrays["indices"], arrays["indptr"]
        support = sparse.csr_array(cells, (len(tfidf.idf), len(arrays["weights"])))
        support.check_format()
        return cls(state.config["part"], tfidf, support, arrays["weights"])


class ProductDesign:
    def __init__(self, meaning: VectorDesign, items: Sequence[Item]) -> None:
        self.words = NgramDesign(View(meaning.view.part, _WORDS, _WEIGHT), _WORDS, items)
        kernel = self.words.kernel(np.arange(len(items)))
        kernel *= radial(meaning.vectors @ meaning.vectors.T, _SHARPNESS)
        self.ridge = LanczosRidge(kernel)

    def fitted(self, dual: np.ndarray) -> ProductView:
        support, weights = self.words.features.T.tocsr(), (_WEIGHT * dual).astype(np.float32)
        return ProductView(self.words.view.part, self.words.tfidf, support, weights)
