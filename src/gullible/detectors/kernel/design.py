"""The design matrix of one view of the training items: its kernel, and its weights after fitting."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from gullible.batches import batches
from gullible.corpus.item import Item
from gullible.detectors.kernel.views import NgramView, VectorView, View, rbf, texts_of, vectors_of
from gullible.text.ngrams import Grams, Tfidf

_COMMON = 0.02  # n-grams in more of the items than this are multiplied as a dense matrix
_JITTER = 1e-3  # keeps the kernel of repeated support vectors invertible


class NgramDesign:
    def __init__(self, view: View, grams: Grams, items: Sequence[Item]) -> None:
        self.view, min_df = view, min(view.min_df, 1 + len(items) // 20)
        self.tfidf, self.features = Tfidf.fit(grams, texts_of(view.part, items), min_df)

    def kernel(self, members: np.ndarray) -> np.ndarray:
        rows = self.features[members]
        common = np.bincount(rows.indices, minlength=rows.shape[1]) > _COMMON * len(members)
        rare, dense = rows[:, ~common], rows[:, common].tocsc()
        kernel = (rare @ rare.T).toarray()
        for columns in batches(range(dense.shape[1]), 4096):
            block = dense[:, columns.start : columns.stop].toarray()
            kernel += block @ block.T
        kernel *= self.view.weight
        return kernel

    def times(self, duals: np.ndarray) -> np.ndarray:
        return self.view.weight * (self.features @ (self.features.T @ duals))

    def fitted(self, duals: np.ndarray) -> NgramView:
        return NgramView(self.view.part, self.tfidf, self.features.T @ (self.view.weight * duals))


class VectorDesign:
    """With a `support` of only some items, the kernel is Nystrom's: scoring costs the same at any size."""

    def __init__(
        self, view: View, encoder: str, items: Sequence[Item], support: np.ndarray
    ) -> None:
        self.view, self.encoder = view, encoder
        self.vectors = vectors_of(encoder, view.part, items)
        self.support, self.exact = self.vectors[support], len(support) == len(items)
        if not self.exact:
            among = rbf(self.support.astype(float) @ self.support.T)
            root = linalg.cholesky(among + _JITTER * np.eye(len(among)))
            self.whitening = linalg.inv(root).astype(np.float32)
            self.features = np.empty((len(items), len(support)), np.float32)
            for rows in batches(np.arange(len(items)), 4096):
                self.features[rows] = rbf(self.vectors[rows] @ self.support.T) @ self.whitening

    def kernel(self, members: np.ndarray) -> np.ndarray:
        return self.view.weight * rbf(self.vectors[members] @ self.vectors[members].T)

    def times(self, duals: np.ndarray) -> np.ndarray:
        return self.view.weight * (self.features @ (duals.T @ self.features).T)

    def fitted(self, duals: np.ndarray) -> VectorView:
        weights = duals if self.exact else self.whitening @ (self.features.T @ duals)
        return VectorView(self.view.part, self.encoder, self.support, self.view.weight * weights)
