"""Kernel ridge regression in time that is linear in the items: by conjugate gradients.

The whole problem and each of its folds are solved at once, as the columns of one matrix.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg

from gullible.detectors.kernel.ridge import Solution
from gullible.seeds import rng_for

_FOLDS = 5
_RESIDUAL = 0.03  # of the targets; solving more exactly changes no accuracy
_RANK = 128

Product = Callable[[np.ndarray], np.ndarray]  # a matrix, by what it does to [items, columns]


class IterativeRidge:
    def __init__(self, kernels: Sequence[Product], items: int) -> None:
        self.kernels = kernels
        # A few directions dwarf the rest, and would cost ten times the steps. This sketch of them
        # is a Nystrom preconditioner, applied by the Woodbury identity.
        noise = rng_for("sketch").standard_normal((items, min(_RANK, items)))
        basis = linalg.qr(self._times(noise), mode="economic")[0]
        image = self._times(basis)
        values, vectors = linalg.eigh(basis.T @ image)
        real = values > 1e-6 * values[-1]
        self._sketch, self._floor = (
            image @ (vectors[:, real] / values[real] ** 0.5),
            values[real][0],
        )

    def _times(self, duals: np.ndarray) -> np.ndarray:
        """The kernel, with 1 added for an intercept."""
        return sum(kernel(duals.astype(np.float32)) for kernel in self.kernels) + duals.sum(axis=0)

    def solve(self, targets: np.ndarray, penalty: float, groups: np.ndarray) -> Solution:
        folds, sketch = groups % _FOLDS, self._sketch
        kept = folds[:, None] != np.arange(_FOLDS + 1)  # the last column leaves nothing out
        shift = (self._floor + penalty) * np.eye(sketch.shape[1])
        cores = np.linalg.inv(np.array([sketch[rows].T @ sketch[rows] + shift for rows in kept.T]))

        def operator(product: Product) -> LinearOperator:
            return LinearOperator(
                (kept.size, kept.size),
                lambda flat: product(flat.reshape(kept.shape)).ravel(),
                dtype=float,
            )

        system = operator(lambda duals: kept * self._times(duals) + penalty * duals)
        woodbury = operator(
            lambda v: v - kept * (sketch @ np.einsum("cij,jc->ic", cores, sketch.T @ v))
        )
        solved = cg(system, (kept * targets[:, None]).ravel(), rtol=_RESIDUAL, M=woodbury)[0]
        duals = solved.reshape(kept.shape)
        return Solution(duals[:, -1], self._times(duals)[np.arange(len(folds)), folds], penalty)
