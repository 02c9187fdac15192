"""Small regressions that several attacks use to estimate what moves the victim."""

from typing import Any

import numpy as np
lazy from sklearn.linear_model import LogisticRegression

from gullible.hardware import one_blas_thread


def logistic_weights(features: Any, truth: np.ndarray, penalty: float) -> np.ndarray:
    """The weights of an L2-penalised logistic regression; zeros if there is one class."""
    if len(set(truth)) < 2 or not features.shape[1]:
        return np.zeros(features.shape[1])
    model = LogisticRegression(alpha=penalty, solver="newton-cg")
    with one_blas_thread():
        return model.fit(features, truth).coef_[0]


def host_scales(gains: np.ndarray, hosts: np.ndarray) -> np.ndarray:
    """For each measurement, the root mean square gain on its host.

    Threads differ in how easily they move, above all by their length, so gains are divided by this.
    """
    return np.sqrt(np.bincount(hosts, gains**2) / np.bincount(hosts).clip(1))[hosts]
