"""The design matrix of one view of the training items: its kernel, and its weights after fitting."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import linalg

from gullible.batches import batches
from gullible.corpus.item import Item
from gullible.detectors.kernel.views import NgramView, VectorView, View, rbf, texts_of, vectors_of
from gullible.text.ngrams import Grams, Tfidf

_COMMON = 0.02  # n-grams in more of the items than this are multiplied as a dense matrix
_JITTER = 1e-3  # keeps the kernel of repeated support vectors invertible
_STRIP = 512  # rows of a kernel


def _add_products(kernel: np.ndarray, rows: Any, function: Callable[[Any], np.ndarray]) -> None:
    """Add `function(rows @ rows.T)`, a strip of one triangle at a time: no second kernel is held."""
    for start in range(0, len(kernel), _STRIP):
        stop = start + _STRIP
        strip = function(rows[start:] @ rows[start:stop].T)
        kernel[start:, start:stop] += strip
        kernel[start:stop, stop:] += strip[_STRIP:].T


class NgramDesign:
    def __init__(self, view: View, grams: Grams, items: Sequence[Item]) -> None:
        self.view, min_df = view, min(view.min_df, 1 + len(items) // 20)
        self.tfidf, self.features = Tfidf.fit(grams, texts_of(view.part, items), min_df)

    def add_kernel(self, kernel: np.ndarray, members: np.ndarray) -> None:
        rows = self.features[members]
        common = np.bincount(rows.indices, minlength=rows.shape[1]) > _COMMON * len(members)
        dense = rows[:, common].tocsc()
        _add_products(kernel, rows[:, ~common], lambda dots: self.view.weight * dots.toarray())
        for columns in batches(range(dense.shape[1]), 2048):
            block = dense[:, columns.start : columns.stop].toarray()
            _add_products(kernel, block, lambda dots: self.view.weight * dots)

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

    def add_kernel(self, kernel: np.ndarray, members: np.ndarray) -> None:
        _add_products(kernel, self.vectors[members], lambda dots: self.view.weight * rbf(dots))

    def times(self, duals: np.ndarray) -> np.ndarray:
        return self.view.weight * (self.features @ (duals.T @ self.features).T)

    def fitted(self, duals: np.ndarray) -> VectorView:
        weights = duals if self.exact else self.whitening @ (self.features.T @ duals)
        return VectorView(self.view.part, self.encoder, self.support, self.view.weight * weights)
