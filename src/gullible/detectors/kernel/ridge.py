"""Kernel ridge regression that tunes itself, and so trains through wrong labels.

Flipping labels at random shrinks the best squared-error predictor without changing its sign, and
adds a constant to its error. So the penalty with the least held-out squared error on noisy labels
is also the best for the clean ones, and neither the noise rate nor one clean label is needed.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

PENALTIES = np.geomspace(0.1, 1000, 13).round(6)
_FIRST_TRIED = 3


class Solution(NamedTuple):
    dual: np.ndarray  # a weight for each item
    held: np.ndarray  # each item's prediction, with its whole group left out


def _members_of(groups: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


class _Inverse:
    """(K + 1 + penalty I)^-1, whose diagonal blocks give held-out errors exactly. The 1 is an intercept."""

    def __init__(self, kernel: np.ndarray, penalty: float, groups: np.ndarray) -> None:
        matrix = np.add(kernel.T, 1, dtype=np.float32)  # column-major, as LAPACK wants it
        matrix[np.diag_indices(len(matrix))] += penalty
        root = linalg.cholesky(matrix, overwrite_a=True, check_finite=False)
        upper = lapack.spotri(root, overwrite_c=True)[0]
        self.packed, self.diagonal = lapack.strttp(upper)[0], upper.diagonal().copy()
        self.blocks = [
            (rows, linalg.cho_factor(upper[np.ix_(rows, rows)], check_finite=False))
            for rows in _members_of(groups)
            if len(rows) > 1
        ]

    def solve(self, targets: np.ndarray) -> Solution:
        dual = blas.sspmv(len(targets), 1, self.packed, targets)
        errors = dual / self.diagonal
        for rows, block in self.blocks:
            errors[rows] = linalg.cho_solve(block, dual[rows], check_finite=False)
        return Solution(dual, targets - errors)


class ExactRidge:
    """Cubic in the items. Inverses are kept, so that other labels cost next to nothing."""

    def __init__(self, kernel: np.ndarray) -> None:
        self.kernel, self._inverses = kernel, dict[tuple[float, bytes], _Inverse]()

    def solve(self, targets: np.ndarray, penalty: float, groups: np.ndarray) -> Solution:
        if (key := (penalty, groups.tobytes())) not in self._inverses:
            self._inverses[key] = _Inverse(self.kernel, penalty, groups)
        return self._inverses[key].solve(targets)

    def best_penalty(self, targets: np.ndarray, groups: np.ndarray) -> float:
        """Held-out error falls and then rises with the penalty, so walk downhill."""

        @cache
        def error(place: int) -> float:
            if not 0 <= place < len(PENALTIES):
                return np.inf
            return np.square(self.solve(targets, PENALTIES[place], groups).held - targets).mean()

        place = _FIRST_TRIED
        for step in (1, -1):
            while error(place + step) < error(place):
                place += step
        return float(PENALTIES[place])
