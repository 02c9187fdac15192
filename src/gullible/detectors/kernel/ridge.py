"""Kernel ridge regression that tunes itself, and so trains through wrong labels.

Flipping labels at random shrinks the best squared-error predictor without changing its sign, and
adds a constant to its error. So the penalty with the least held-out squared error on noisy labels
is also the best for the clean ones, and neither the noise rate nor one clean label is needed.

A Krylov subspace is the same for every penalty, so one run of Lanczos's method serves them all.
The whole problem and each fold of a cross-validation run together, as the rows of one matrix.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

PENALTIES = np.geomspace(0.1, 1000, 13).round(6).tolist()
FOLDS = 31
_RESIDUAL = 0.01  # of the targets; solving more exactly changes no accuracy
_MOST_STEPS = 200
_STEPS_BETWEEN_CHECKS = 4


class Solution(NamedTuple):
    dual: np.ndarray  # a weight for each item
    held: np.ndarray  # each item's prediction, with its whole fold left out
    penalty: float


def solve_ridge(
    kernel: np.ndarray,
    targets: np.ndarray,
    penalties: Sequence[float],
    groups: np.ndarray,
    smoothing: sparse.csr_array | None = None,
) -> Solution:
    """At whichever penalty has the least held-out error. A group stays within one fold.

    With a `smoothing` S, the fit is that of S K S', and the duals are those of K before smoothing.
    Time is quadratic in the items.
    """
    kernel = np.asarray(kernel, np.float32)

    def times(duals: np.ndarray) -> np.ndarray:
        """[problems, items] times the kernel, with 1 added for an intercept."""
        images = duals @ kernel if smoothing is None else duals @ smoothing @ kernel @ smoothing.T
        return images + duals.sum(axis=1, keepdims=True)

    folds, items = groups % FOLDS, np.arange(len(targets))
    kept = folds != np.arange(folds.max() + 2)[:, None]  # the last row leaves nothing out
    steps = min(_MOST_STEPS, len(targets))
    basis = np.zeros((len(kept), steps, len(targets)), np.float32)
    tridiagonal, held_images = np.zeros((len(kept), steps, steps)), []
    vectors = (kept * targets).astype(np.float32)
    norms = lengths = np.linalg.norm(vectors, axis=1)
    for step in range(1, steps + 1):
        basis[:, step - 1] = vectors / np.maximum(norms, 1e-6)[:, None] * (norms > 1e-6)[:, None]
        images, spanned = times(basis[:, step - 1]), basis[:, :step]
        held_images.append(images[folds, items])
        vectors = kept * images
        for _ in range(2):  # Gram-Schmidt twice, since float32 loses orthogonality at once
            overlaps = (spanned @ vectors[..., None])[..., 0]
            vectors -= (overlaps[:, None] @ spanned)[:, 0]
            tridiagonal[:, step - 1, :step] += overlaps
        norms = np.linalg.norm(vectors, axis=1)
        if step % _STEPS_BETWEEN_CHECKS and step < steps:
            continue
        values, axes = np.linalg.eigh(tridiagonal[:, :step, :step])
        shrunk = axes[:, 0, :, None] / (values.clip(0)[..., None] + penalties)
        weights = lengths[:, None, None] * (axes @ shrunk)  # [problems, steps, penalties]
        held = (np.transpose(held_images) @ weights)[folds, items]
        best = int(np.square(held - targets[:, None]).sum(axis=0).argmin())
        if (norms * np.abs(weights[:, -1, best]) <= _RESIDUAL * lengths).all():
            break
    dual = weights[-1, :, best] @ spanned[-1]
    return Solution(dual if smoothing is None else dual @ smoothing, held[:, best], penalties[best])
