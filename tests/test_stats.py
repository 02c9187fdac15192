from functools import cache

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from gullible.stats import (
    Estimate,
    above_chance,
    all_hold,
    at_least,
    auc,
    exceeds,
    paired_difference,
    proportion,
)


@pytest.mark.parametrize("hits", [0, 1, 37, 100])
def test_independent_items_get_the_clopper_pearson_interval(hits):
    found, exact = proportion(np.arange(100) < hits), binomtest(hits, 100).proportion_ci()
    assert (found.low, found.high) == pytest.approx((exact.low, exact.high))
    assert found.high > found.low


@pytest.mark.parametrize("hits", [0, 7])
def test_copies_of_an_item_add_no_certainty(hits):
    once = np.arange(20) < hits
    assert proportion(np.repeat(once, 5), np.repeat(np.arange(20), 5)).high == pytest.approx(
        proportion(once).high
    )


def test_auc_agrees_with_scikit_learn_under_ties_and_weights():
    rng = np.random.default_rng(0)
    truth, scores, weights = rng.random(200) < 0.3, rng.integers(9, size=200), rng.random(200)
    assert auc(truth, scores, weights) == pytest.approx(
        roc_auc_score(truth, scores, sample_weight=weights)
    )


def test_paired_intervals_cover_the_true_difference():
    rng = np.random.default_rng(0)
    found = [paired_difference(rng.random(60) < 0.8, rng.random(60) < 0.7) for _ in range(1000)]
    assert 0.93 < np.mean([each.low <= 0.1 <= each.high for each in found]) < 0.98


def test_the_z_test_gives_the_malcom_papers_third_row():
    assert above_chance(65, 120) == pytest.approx((0.9122, 0.1808), abs=1e-3)


SHAPES = {
    "five large clusters": [1] * 150 + [20] * 5,
    "one giant": [1] * 200 + [50],
    "ten clusters": [20] * 10,
}


def draws(rng, sizes, rate, agreement):
    """Each item follows its cluster's draw with probability `agreement`, or else makes its own."""
    shared = np.repeat(rng.random(len(sizes)), sizes)
    return np.where(rng.random(len(shared)) < agreement, shared, rng.random(len(shared))) < rate


@pytest.mark.parametrize("sizes", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("agreement", [0.7, 1])
@pytest.mark.parametrize("rate", [0.03, 0.1, 0.5])
def test_intervals_cover_when_clusters_are_large(sizes, agreement, rate):
    rng, clusters = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    by_count = cache(lambda hits: proportion(np.arange(len(clusters)) < hits, clusters))
    shares, changes = [], []
    for _ in range(600):
        before, lost = (draws(rng, sizes, chance, agreement) for chance in (0.8, rate))
        shares.append(by_count(lost.sum()))
        changes.append(paired_difference(before & ~lost, before, clusters))
    assert np.mean([each.low <= rate <= each.high for each in shares]) >= 0.93
    assert np.mean([each.low <= -0.8 * rate <= each.high for each in changes]) >= 0.93


@pytest.mark.parametrize("sizes", SHAPES.values(), ids=SHAPES)
def test_one_more_hit_never_lowers_a_bound(sizes):
    clusters = np.repeat(np.arange(len(sizes)), sizes)
    order = np.random.default_rng(0).permutation(len(clusters))
    found = [proportion(order < hits, clusters) for hits in range(len(clusters) + 1)]
    assert (np.diff([(each.low, each.high) for each in found], axis=0) >= -1e-9).all()
    assert all(each.low <= each.value <= each.high for each in found)


def test_a_claim_is_undecided_while_its_interval_lies_on_both_sides():
    found = Estimate(0.567, 0.43, 0.70)
    assert [at_least(found, least) for least in (0.4, 0.69, 0.75)] == [True, None, False]
    assert [exceeds(found, Estimate(v, v, v)) for v in (0.4, 0.5, 0.75)] == [True, None, False]
    assert [all_hold(each) for each in ([True], [True, None], [None, False])] == [True, None, False]
