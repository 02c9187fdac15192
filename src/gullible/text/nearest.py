"""Exact nearest neighbours."""

from typing import Any

import numpy as np
from scipy import sparse

_BATCH = 256


def nearest(queries: Any, keys: Any, count: int) -> np.ndarray:
    """[queries, count]: the keys with the largest dot products, best first. Dense or sparse rows."""
    count = min(count, keys.shape[0])
    found = np.zeros((queries.shape[0], count), int)
    opposed = -keys.T.astype(np.float64)  # so that no ranking turns on how a batch was rounded
    for start in range(0, len(found) if count else 0, _BATCH):
        costs = queries[start : start + _BATCH] @ opposed
        costs = (costs.toarray() if sparse.issparse(costs) else costs).round(9)
        top = np.sort(np.argpartition(costs, count - 1, axis=1)[:, :count], axis=1)
        order = np.argsort(np.take_along_axis(costs, top, 1), axis=1, kind="stable")
        found[start : start + _BATCH] = np.take_along_axis(top, order, 1)
    return found
