"""Smoothing over the nearest-neighbour graph, as in simple graph convolution (Wu et al. 2019).

An item's score is the weighted mean of its own raw score and those of its nearest training items.
Posts about one story mostly share a label, so this averages away wrong labels and odd wording.
With S the matrix of those weights, the ridge regression is fitted with the kernel S K S'.
"""

import numpy as np
from scipy import sparse

from gullible.batches import batches
from gullible.detectors.kernel.views import rbf

_NEIGHBOURS = 20
_OWN_WEIGHT = 1.5  # beside at most 1 for each neighbour


def neighbour_shares(similarities: np.ndarray) -> sparse.csr_array:
    """[items, support]: each neighbour's share of an item's score. The rest is the item's own.

    A neighbour weighs its RBF kernel less that of the first item that is too far to count.
    So ties do not matter, and no score jumps when one neighbour takes another's place.
    """
    count = min(_NEIGHBOURS + 1, similarities.shape[1])
    nearest = np.argpartition(similarities, -count, axis=1)[:, -count:]
    weights = rbf(np.take_along_axis(similarities, nearest, axis=1))
    weights -= weights.min(axis=1, keepdims=True)
    weights /= _OWN_WEIGHT + weights.sum(axis=1, keepdims=True)
    starts = count * np.arange(len(weights) + 1)
    return sparse.csr_array((weights.ravel(), nearest.ravel(), starts), similarities.shape)


def smoothing_matrix(vectors: np.ndarray) -> sparse.csr_array:
    """[items, items], with rows that sum to 1. No item is its own neighbour."""
    blocks = []
    for rows in batches(np.arange(len(vectors)), 512):
        similarities = vectors[rows] @ vectors.T
        similarities[np.arange(len(rows)), rows] = -1
        blocks.append(neighbour_shares(similarities))
    shares = sparse.vstack(blocks, format="csr")
    return shares + sparse.diags_array(1 - shares.sum(axis=1))


def smoothed(own: np.ndarray, similarities: np.ndarray, support: np.ndarray) -> np.ndarray:
    """From the raw scores of some items, and those of the support vectors."""
    shares = neighbour_shares(similarities)
    return (1 - shares.sum(axis=1)) * own + shares @ support
