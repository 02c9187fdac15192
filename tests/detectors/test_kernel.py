from dataclasses import replace

import numpy as np
import pytest

from gullible.corpus.item import is_fake
from gullible.detectors.kernel import iterative, ridge, system
from gullible.detectors.kernel.calibration import calibrate
from gullible.detectors.kernel.iterative import IterativeRidge
from gullible.detectors.kernel.post import Post
from gullible.detectors.kernel.ridge import PENALTIES, LanczosRidge
from gullible.detectors.protocol import Training
from gullible.labelling.noise import choose_flips, flipped
from gullible.stats import auc
from gullible.text.folding import canonical, folded


def regression(seed, noise=1.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(60, 20))
    return x, x @ rng.normal(size=20) + noise * rng.normal(size=60), rng.integers(25, size=60)


def refitted(x, y, penalty, kept):
    """The duals and every prediction of ridge regression on some rows, by a direct solve."""
    dual = np.linalg.solve(x[kept] @ x[kept].T + 1 + penalty * np.eye(kept.sum()), y[kept])
    return dual, (x @ x[kept].T + 1) @ dual


def held_out(x, y, penalty, groups):
    return np.array([refitted(x, y, penalty, groups != g)[1][n] for n, g in enumerate(groups)])


@pytest.mark.parametrize("noise", [0, 1, 4, 30])
def test_one_lanczos_run_agrees_with_refitting_at_every_penalty(noise, monkeypatch):
    monkeypatch.setattr(ridge, "_RESIDUAL", 1e-6)
    x, y, groups = regression(noise, noise)
    errors = [np.square(held_out(x, y, penalty, groups) - y).mean() for penalty in PENALTIES]
    found = LanczosRidge(x @ x.T).solve(y, PENALTIES, groups)
    assert found.penalty == PENALTIES[np.argmin(errors)]
    assert found.held == pytest.approx(held_out(x, y, found.penalty, groups), abs=5e-3)
    assert found.dual == pytest.approx(refitted(x, y, found.penalty, groups >= 0)[0], abs=5e-3)


def test_conjugate_gradients_agree_with_refitting(monkeypatch):
    monkeypatch.setattr(iterative, "_RESIDUAL", 1e-6)
    x, y, groups = regression(1)
    found = IterativeRidge([lambda duals: x @ (x.T @ duals)], 60).solve(y, 2.0, groups)
    assert found.held == pytest.approx(held_out(x, y, 2.0, groups % 5), abs=2e-3)
    assert found.dual == pytest.approx(refitted(x, y, 2.0, groups >= 0)[0], abs=2e-3)


def test_a_fitted_detector_scores_as_the_whole_kernel_does_intercept_included(split):
    items = [folded(replace(item, event=None), canonical) for item in split.train]
    training, truth = Training(items), is_fake(items)
    detector, posed = Post.fit(training), system.system_of(Post.views_for(items), training)
    dual, held, _ = posed.solve(truth - truth.mean(), PENALTIES, posed.clusters)
    slope, offset = calibrate(held, truth)
    assert abs(slope * dual.sum()) > 0.02
    whole = posed.sampled.kernel.astype(float) + 1
    assert detector.logits(items) == pytest.approx(slope * whole @ dual + offset, abs=0.01)


def test_post_trains_through_wrong_labels(split):
    def accuracy(items):
        return ((Post.fit(Training(items))(split.test) >= 0.5) == is_fake(split.test)).mean()

    noisy = flipped(split.train, choose_flips(split.train, "random", 0.2, 0))
    assert accuracy(noisy) > accuracy(split.train) - 0.08


def test_a_large_corpus_is_one_fit_with_a_bounded_support(split, monkeypatch):
    exact = Post.fit(Training(split.train))
    monkeypatch.setattr(system, "MOST_EXACT", 200)
    monkeypatch.setattr(system, "SAMPLE", 150)
    large = Post.from_state((fitted := Post.fit(Training(split.train))).state())
    assert len(large.views[-1].support) == 150
    assert np.corrcoef(large.logits(split.test), exact.logits(split.test))[0, 1] > 0.97
    truth = is_fake(split.train)
    assert auc(truth, fitted.out_of_fold) == pytest.approx(auc(truth, exact.out_of_fold), abs=0.03)
