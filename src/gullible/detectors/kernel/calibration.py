"""Platt scaling: from held-out scores to logits."""

import numpy as np
from scipy import optimize
from scipy.special import expit


def calibrate(scores: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """Platt's slope and offset, from held-out scores. The slope is always positive."""
    scale, positives, negatives = scores.std() + 1e-9, truth.sum(), (~truth).sum()
    soft = np.where(truth, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    design = np.stack([scores / scale, np.ones(len(scores))], axis=1)

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logits = design @ parameters
        return (np.logaddexp(0, logits) - soft * logits).sum(), design.T @ (expit(logits) - soft)

    slope, offset = optimize.minimize(
        loss, np.array([1.0, 0.0]), jac=True, bounds=[(0.02, None), (None, None)]
    ).x
    return float(slope / scale), float(offset)
