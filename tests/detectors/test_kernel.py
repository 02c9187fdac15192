from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from gullible.corpus.item import Item, is_fake
from gullible.detectors.fitting import fit_detector
from gullible.detectors.kernel import detector, iterative, ridge, system
from gullible.detectors.kernel.calibration import calibrate
from gullible.detectors.kernel.gate import keyword_weights
from gullible.detectors.kernel.iterative import IterativeRidge
from gullible.detectors.kernel.post import Post
from gullible.detectors.kernel.ridge import PENALTIES, solve_ridge
from gullible.detectors.kernel.self_training import soft_labels
from gullible.detectors.kernel.smoothing import neighbour_shares, smoothed, smoothing_matrix
from gullible.detectors.kernel.views import rbf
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
    found = solve_ridge(x @ x.T, y, PENALTIES, groups)
    assert found.penalty == PENALTIES[np.argmin(errors)]
    assert found.held == pytest.approx(held_out(x, y, found.penalty, groups), abs=5e-3)
    assert found.dual == pytest.approx(refitted(x, y, found.penalty, groups >= 0)[0], abs=5e-3)


def test_conjugate_gradients_agree_with_refitting(monkeypatch):
    monkeypatch.setattr(iterative, "_RESIDUAL", 1e-6)
    x, y, groups = regression(1)
    found = IterativeRidge([lambda duals: x @ (x.T @ duals)], 60).solve(y, 2.0, groups)
    assert found.held == pytest.approx(held_out(x, y, 2.0, groups % 5), abs=2e-3)
    assert found.dual == pytest.approx(refitted(x, y, 2.0, groups >= 0)[0], abs=2e-3)


def test_smoothing_is_ridge_regression_on_smoothed_features(monkeypatch):
    monkeypatch.setattr(ridge, "_RESIDUAL", 1e-6)
    x, y, groups = regression(2)
    smoothing = smoothing_matrix(x / np.linalg.norm(x, axis=1, keepdims=True))
    found = solve_ridge(x @ x.T, y, [2.0], groups, smoothing)
    assert smoothing.sum(axis=1) == pytest.approx(1)
    assert found.held == pytest.approx(held_out(smoothing @ x, y, 2.0, groups), abs=5e-3)
    expected = refitted(smoothing @ x, y, 2.0, groups >= 0)[1]
    assert smoothing @ (x @ x.T + 1) @ found.dual == pytest.approx(expected, abs=5e-3)


def test_a_neighbour_counts_by_how_much_nearer_it_is_than_the_rest():
    similarities = np.array([[1.0, *[0.5] * 30], [0.9] * 31])
    weight = 1 - np.exp(-2)
    expected = np.zeros((2, 31))
    expected[0, 0] = weight / (1.5 + weight)
    assert neighbour_shares(similarities).toarray() == pytest.approx(expected)


def test_a_keyword_is_common_in_one_event_and_rare_elsewhere():
    events = np.repeat([0, 1], 4)
    everywhere, in_first, too_rare = [1] * 8, [1] * 4 + [0] * 4, [0] * 6 + [1] * 2
    words = sparse.csr_array(0.3 * np.transpose([everywhere, in_first, too_rare]))
    expected = [[0, 0], [0.8 * np.log(0.8 / 0.2), 0], [0, 0]]
    assert keyword_weights(words, events).toarray() == pytest.approx(np.array(expected))


def test_the_gate_knows_an_event_by_its_keywords():
    rng, towns = np.random.default_rng(0), ["ashby", "brook", "carrow", "dunmore"]
    common = "the a dam road leak closed open says mayor flood school power fire new plan".split()

    def post(number, town):
        text = " ".join([town, *rng.choice(common, 12)])
        return Item(str(number), text, label=("fake", "real")[number % 2], event=town)

    items = [post(number, town) for number, town in enumerate(towns * 25)]
    posed = system.KernelSystem(Post.views_for(items), items, Training(items))
    new = [post(0, "brook"), post(1, "elmstead")]
    similarities = posed.sentences.fitted(np.zeros(len(items))).similarities(new)
    known, unknown = posed.gate(new, similarities)
    assert known > 0.95 and unknown < 0.05


@pytest.mark.parametrize("product", [False, True])
def test_a_stored_detector_scores_as_its_kernel_does(product, split, monkeypatch):
    monkeypatch.setattr(detector, "_MOST_LOST", 1 if product else -1)
    monkeypatch.setattr(detector, "_CLEAN_PENALTY", np.inf)
    items = [folded(replace(item, event=None), canonical) for item in split.train]
    training, truth = Training(items), is_fake(items)
    fitted = Post.from_state(Post.fit(training).state())
    posed = system.KernelSystem(Post.views_for(items), items, training)
    kernel, vectors = (posed.product if product else posed).kernel, posed.sentences.vectors
    targets = truth - truth.mean()
    dual, held, _ = solve_ridge(kernel, targets, PENALTIES, posed.clusters, posed.smoothing)
    slope, offset = calibrate(held, truth)
    raw = (kernel.astype(float) + 1) @ dual
    expected = slope * smoothed(raw, vectors.astype(float) @ vectors.T, raw) + offset
    assert bool(fitted.product) == product
    assert fitted.logits(items) == pytest.approx(expected, abs=2e-3)
    top = fitted.explain([replace(items[0], text="Shocking leak: the dam needs repairs")])[0]
    assert top["words"][0]["text"] in ("shocking", "leak") and top["words"][0]["weight"] > 0


def test_post_trains_through_wrong_labels(split):
    def accuracy(items):
        return ((Post.fit(Training(items))(split.test) >= 0.5) == is_fake(split.test)).mean()

    noisy = flipped(split.train, choose_flips(split.train, "random", 0.2, 0))
    assert accuracy(noisy) > accuracy(split.train) - 0.08


def test_soft_labels_follow_bayes_s_rule():
    logits = np.repeat([-np.log(2), 0, np.log(2)], [4, 32, 4])
    truth = np.array([True, False, False, False, *[True, False] * 16, False, True, True, True])
    soft, _ = soft_labels(truth, logits)  # a quarter are flipped, so a label is worth odds of 3
    assert soft[[0, 1, 4, 5, -4, -1]] == pytest.approx(
        [3 / 7, 1 / 13, 3 / 4, 1 / 4, 4 / 7, 12 / 13]
    )


def test_self_training_keeps_the_scale_of_the_scores_and_the_held_out_ones(split, monkeypatch):
    noisy = flipped(split.train, choose_flips(split.train, "random", 0.3, 0))
    training = Training([replace(item, event=None) for item in noisy], memo={})
    twice = Post.fit(training)
    monkeypatch.setattr(Post, "self_trains", False)
    once = Post.fit(training)
    assert twice.out_of_fold == pytest.approx(once.out_of_fold)
    before, after = once.logits(split.test), twice.logits(split.test)
    assert 0.9 < np.corrcoef(before, after)[0, 1] < 0.999
    assert after.std() == pytest.approx(before.std(), rel=0.3)


def test_a_large_corpus_is_one_fit_with_a_bounded_support(split, monkeypatch):
    exact = Post.fit(Training(split.train))
    monkeypatch.setattr(system, "MOST_EXACT", 200)
    monkeypatch.setattr(system, "SAMPLE", 150)
    large = Post.from_state((fitted := Post.fit(Training(split.train))).state())
    assert len(large.views[-1].support) == 150
    assert np.corrcoef(large.logits(split.test), exact.logits(split.test))[0, 1] > 0.97
    truth = is_fake(split.train)
    assert auc(truth, fitted.out_of_fold) == pytest.approx(auc(truth, exact.out_of_fold), abs=0.03)


def test_a_memo_changes_no_fit(split):
    memo, relabelled = {}, flipped(split.train, choose_flips(split.train, "random", 0.1, 0, None))
    for items in (split.train, relabelled, [i.with_comments(i.comments[1:]) for i in relabelled]):
        fits = (fit_detector("bounded", Training(items, memo=own)) for own in (memo, None))
        assert len({fit.state().fingerprint for fit in fits}) == 1


def test_a_kernel_built_in_strips_is_the_whole_one(split, monkeypatch):
    monkeypatch.setattr("gullible.detectors.kernel.design._STRIP", 50)
    built = system.KernelSystem(Post.views_for(split.train), split.train, Training(split.train))
    whole = sum(design.times(np.eye(len(split.train))) for design in built.designs[:2])
    whole += 2 * rbf(built.sentences.vectors @ built.sentences.vectors.T)
    np.testing.assert_allclose(built.kernel, whole, atol=1e-4)
