"""Exact nearest neighbours."""

import numpy as np

from gullible.batches import batches


def nearest(queries: np.ndarray, keys: np.ndarray, count: int) -> np.ndarray:
    """[queries, count]: the keys with the largest dot products, best first."""
    count, found = min(count, len(keys)), []
    opposed = -keys.T.astype(np.float64)  # so that no ranking turns on how a batch was rounded
    for batch in batches(queries, 256):
        costs = batch @ opposed
        costs.round(9, out=costs)
        top = np.sort(np.argpartition(costs, count - 1, axis=1)[:, :count], axis=1)
        order = np.argsort(np.take_along_axis(costs, top, 1), axis=1, kind="stable")
        found.append(np.take_along_axis(top, order, 1))
    return np.concatenate(found) if found else np.zeros((0, count), int)
