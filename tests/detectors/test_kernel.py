from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gullible.corpus.item import is_fake
from gullible.detectors.kernel import iterative, system
from gullible.detectors.kernel.calibration import calibrate
from gullible.detectors.kernel.iterative import IterativeRidge
from gullible.detectors.kernel.post import Post
from gullible.detectors.kernel.ridge import PENALTIES, ExactRidge
from gullible.detectors.protocol import Training
from gullible.labelling.noise import choose_flips, flipped
from gullible.stats import auc


def regression(seed, noise=1.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(60, 20))
    return x, x @ rng.normal(size=20) + noise * rng.normal(size=60), rng.integers(25, size=60)


@given(st.integers(0, 99))
def test_held_out_predictions_equal_those_of_refitting(seed):
    x, y, groups = regression(seed)
    held = ExactRidge(np.tril(x @ x.T)).solve(y, 2.0, groups).held
    for row in range(0, 60, 6):
        rest = x[groups != groups[row]]
        dual = np.linalg.solve(rest @ rest.T + 1 + 2 * np.eye(len(rest)), y[groups != groups[row]])
        assert held[row] == pytest.approx((rest @ x[row] + 1) @ dual, abs=2e-3)


@pytest.mark.parametrize("noise", [0, 1, 4, 30])
def test_the_walk_finds_the_best_of_all_penalties(noise):
    x, y, groups = regression(0, noise)
    exact = ExactRidge(x @ x.T)
    errors = [np.square(exact.solve(y, penalty, groups).held - y).mean() for penalty in PENALTIES]
    assert exact.best_penalty(y, groups) == PENALTIES[np.argmin(errors)]


def test_conjugate_gradients_agree_with_the_exact_solution(monkeypatch):
    monkeypatch.setattr(iterative, "_RESIDUAL", 1e-6)
    x, y, groups = regression(1)
    found = IterativeRidge([lambda duals: x @ (x.T @ duals)], 60).solve(y, 2.0, groups)
    for ours, exact in zip(found, ExactRidge(x @ x.T).solve(y, 2.0, groups % 5), strict=True):
        assert ours == pytest.approx(exact, abs=2e-3)


def test_a_fitted_detector_scores_as_the_whole_kernel_does_intercept_included(split):
    items = [replace(item, event=None) for item in split.train]
    training, truth = Training(items), is_fake(items)
    detector, posed = Post.fit(training), system.system_of(Post.views_for(items), training)
    lower = np.tril(posed.sampled.kernel).astype(float)
    dual, held = posed.ridge.solve(truth - truth.mean(), detector.config["penalty"], posed.clusters)
    slope, offset = calibrate(held, truth)
    assert abs(slope * dual.sum()) > 0.02
    whole = lower + np.tril(lower, -1).T + 1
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
