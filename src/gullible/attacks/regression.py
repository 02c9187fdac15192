"""Small regressions that several attacks use to estimate what moves the victim."""

from typing import Any

import numpy as np

from gullible.hardware import one_blas_thread


def logistic_weights(features: Any, truth: np.ndarray, inverse_penalty: float) -> np.ndarray:
    """The weights of a quick, loosely converged logistic regression; zeros if there is one class."""
    from sklearn.linear_model import LogisticRegression

    if len(set(truth)) < 2 or not features.shape[1]:
        return np.zeros(features.shape[1])
    model = LogisticRegression(
        C=inverse_penalty, solver="liblinear", dual=True, tol=0.01, random_state=0
    )
    with one_blas_thread():
        return model.fit(features, truth).coef_[0]


def host_scales(gains: np.ndarray, hosts: np.ndarray) -> np.ndarray:
    """For each measurement, the root mean square gain on its host.

    Threads differ in how easily they move, above all by their length, so gains are divided by this.
    """
    return np.sqrt(np.bincount(hosts, gains**2) / np.bincount(hosts).clip(1))[hosts]
