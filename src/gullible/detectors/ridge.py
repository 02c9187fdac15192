"""Kernel ridge regression that tunes itself, and so trains through wrong labels.

Flipping labels at random shrinks the best squared-error predictor without changing its sign, and
adds a constant to its error. So the penalty with the least held-out squared error on noisy labels
is also the best for the clean ones, and neither the noise rate nor one clean label is needed.
One eigendecomposition gives those held-out errors exactly, for every penalty.
"""

from collections.abc import Iterable

import numpy as np
from scipy import linalg, optimize
from scipy.special import expit

PENALTIES = np.geomspace(0.1, 1000, 13)


def members_of(groups: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(groups[order][1:] != groups[order][:-1]) + 1)


class Spectrum:
    def __init__(self, kernel: np.ndarray) -> None:
        kernel += 1  # an intercept
        values, self.vectors = linalg.eigh(
            kernel, overwrite_a=True, check_finite=False, driver="evd"
        )
        self.values, self.vectors = values.clip(0), np.ascontiguousarray(self.vectors)

    def solve(
        self, targets: np.ndarray, penalties: Iterable[float], groups: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Dual weights, and each item's prediction with its whole group left out: [items, penalties]."""
        inverse = (1 / (self.values[:, None] + np.array(penalties))).astype(np.float32)
        dual = self.vectors @ (inverse * (targets.astype(np.float32) @ self.vectors)[:, None])
        errors = dual / (np.square(self.vectors) @ inverse)
        for members in members_of(groups):
            if len(members) > 1:
                rows = self.vectors[members]
                for n in range(inverse.shape[1]):
                    errors[members, n] = np.linalg.solve(
                        (rows * inverse[:, n]) @ rows.T, dual[members, n]
                    )
        return dual, targets[:, None] - errors


def calibrate(scores: np.ndarray, truth: np.ndarray, balanced: bool = False) -> tuple[float, float]:
    """Platt's slope and offset, from held-out scores. The slope never turns a model upside down."""
    scale, positives, negatives = scores.std() + 1e-9, truth.sum(), (~truth).sum()
    soft = np.where(truth, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    weights = (
        np.where(truth, negatives, positives) / len(truth) if balanced else np.ones(len(truth))
    )
    design = np.stack([scores / scale, np.ones(len(scores))], axis=1)

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logits = design @ parameters
        return weights @ (np.logaddexp(0, logits) - soft * logits), design.T @ (
            weights * (expit(logits) - soft)
        )

    slope, offset = optimize.minimize(
        loss, np.array([1.0, 0.0]), jac=True, bounds=[(0.02, None), (None, None)]
    ).x
    return float(slope / scale), float(offset)
