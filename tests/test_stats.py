import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from gullible.stats import above_chance, auc, paired_difference, proportion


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
