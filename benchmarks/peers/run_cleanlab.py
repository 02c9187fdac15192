"""cleanlab's CleanLearning and label-quality scores: on MiniLM vectors, and with Gullible's own model."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from cleanlab.classification import CleanLearning
from scipy import linalg
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

threadpool_limits(1)
folder = Path(sys.argv[1])
job = json.loads((folder / "job.json").read_text())
FEATURES = {name: np.ascontiguousarray(array) for name, array in np.load(job["features"]).items()}


class KernelRidge(ClassifierMixin, BaseEstimator):
    """Gullible's kernel at the penalty that it chose, with Platt scaling. Inputs are row numbers."""

    def __init__(self, penalty):
        self.penalty = penalty

    def fit(self, rows, labels):
        self.rows_, self.classes_ = rows[:, 0], np.array([0, 1])
        kernel = FEATURES["kernel"][np.ix_(self.rows_, self.rows_)]
        kernel[np.diag_indices(len(rows))] += self.penalty
        root = linalg.lapack.strtri(
            linalg.cholesky(kernel.T, overwrite_a=True, check_finite=False), overwrite_c=True
        )[0]
        targets = (labels - labels.mean()).astype(np.float32)
        self.dual_ = root @ (targets @ root)
        held_out = targets - self.dual_ / np.square(root).sum(axis=1)
        self.scaler_ = LogisticRegression(alpha=1e-4).fit(held_out[:, None], labels)
        return self

    def predict_proba(self, rows):
        return self.scaler_.predict_proba(
            FEATURES["kernel"][np.ix_(rows[:, 0], self.rows_)] @ self.dual_[:, None]
        )

    def predict(self, rows):
        return self.predict_proba(rows).argmax(axis=1)


def clean(model, features, case):
    labels, started = np.array(case["labels"], int), time.process_time()
    learner = CleanLearning(model, seed=0, find_label_issues_kwargs={"n_jobs": 1}).fit(
        features[: len(labels)], labels
    )
    return {
        "seconds": time.process_time() - started,
        "called": learner.predict(features[len(labels) :]).tolist(),
        "doubt": (1 - learner.label_issues_df["label_quality"]).tolist(),
    }


numbers = np.arange(len(FEATURES["vectors"]))[:, None]
answer = {
    "cleanlab on MiniLM": [
        clean(LogisticRegression(max_iter=1000), FEATURES["vectors"], case) for case in job["cases"]
    ],
    "cleanlab with our model": [
        clean(KernelRidge(case["penalty"]), numbers, case) for case in job["cases"]
    ],
}
(folder / "answer.json").write_text(json.dumps(answer))
