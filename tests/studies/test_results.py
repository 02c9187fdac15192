"""The results table, against scikit-learn's measures and SciPy's tests."""

import csv
import json

import numpy as np
import pytest
import toys
from scipy.stats import binomtest
from sklearn import metrics

import gullible
from gullible import GullibleError
from gullible.corpus.folds import sample
from gullible.corpus.item import is_fake
from gullible.detectors.tfidf import TfidfBaseline
from gullible.studies.results.measures import Measures, Runs
from gullible.studies.results.paired import against_best, holm, permutation_test


def runs_of(truth, scores):
    scores = np.atleast_2d(scores)
    return Runs(truth, scores, np.where(scores >= 0.5, "fake", "real"))


def guessing(truth, rng, skill):
    return 1 / (1 + np.exp(-rng.normal(skill * (2 * truth - 1))))


def test_the_measures_are_scikit_learns_averaged_over_seeds():
    rng = np.random.default_rng(0)
    truth = rng.random(200) < 0.3
    scores = np.array([guessing(truth, rng, skill) for skill in (0.3, 1.5)])
    found = Measures.of(runs_of(truth, scores), np.arange(200), 0)
    by_class = np.mean(
        [
            metrics.precision_recall_fscore_support(truth, own >= 0.5, average=None)
            for own in scores
        ],
        axis=0,
    )
    for own, expected in zip(found.classes.values(), by_class.T[::-1], strict=True):
        assert [own.precision.value, own.recall.value, own.f1.value, own.items] == pytest.approx(
            expected
        )
    assert found.macro_f1.value == pytest.approx(by_class[2].mean())
    assert found.by_seed["auc"] == pytest.approx([metrics.roc_auc_score(truth, s) for s in scores])
    worse, better = found.by_seed["accuracy"]
    assert found.accuracy.low < worse < found.accuracy.value < better < found.accuracy.high


def test_no_errors_is_no_certainty_and_no_calls_is_no_precision():
    truth = np.arange(20) < 10
    perfect = Measures.of(runs_of(truth, [truth, truth]), np.arange(20), 0)
    assert perfect.accuracy.low == pytest.approx(0.025 ** (1 / 20))
    assert perfect.classes["fake"].f1.low == perfect.macro_f1.low < 0.9
    silent = Measures.of(runs_of(truth, np.zeros(20)), np.arange(20), 0).classes["fake"].precision
    assert (silent.value, silent.high) == (0, 1)


def test_the_paired_test_is_mcnemars_and_counts_clusters_and_seeds():
    truth, places = np.arange(60) % 2 == 0, np.arange(60)

    def p(first, second, clusters=places, measure=Runs.accuracy):
        both = (runs_of(truth, truth ^ np.array(wrong)) for wrong in (first, second))
        return permutation_test(measure, *both, clusters, 0, 2000)[0]

    first, second = places < 9, places > 57
    assert p(first, second) == pytest.approx(binomtest(2, 11).pvalue, abs=0.015)
    assert p(first, second, clusters=places // 10) > 0.4
    none = places < 0
    assert p([places < 12] * 3, [none] * 3) < 0.01
    assert p([places < 36, none, none], [none] * 3) > 0.2


def test_a_scale_of_scores_is_no_difference_in_auc():
    rng, truth = np.random.default_rng(0), np.arange(50) % 2 == 0
    scores = guessing(truth, rng, 1)
    both = runs_of(truth, scores), runs_of(truth, scores / 100)
    assert permutation_test(Runs.auc, *both, np.arange(50), 0, 100)[0] == 1


def test_holms_correction():
    assert holm([0.04, 0.01, 0.011], 3) == pytest.approx([0.04, 0.03, 0.03])
    assert holm([0.6, 0.01], 3) == pytest.approx([1, 0.03])


def test_the_table_from_the_command_line(cli, threads_file, tmp_path):
    command = "evaluate", threads_file, "--detector", "tfidf, ngrams", "--folds", 2, "--out", "t"
    found = cli(*command, "--json")
    best = found["detectors"][found["model"]]["measures"]
    assert (found["scores"]["items"], best["accuracy"]) == (400, found["scores"]["accuracy"])
    assert best["macro_f1"] == pytest.approx(found["scores"]["macro_f1"])
    with (tmp_path / "t/tables/results.csv").open(encoding="utf-8-sig") as file:
        rows = {row["detector"]: row for row in csv.DictReader(file)}
    assert list(rows) == ["tfidf", "ngrams"]
    assert float(rows[found["model"]]["AUC low"]) == best["auc"]["low"]
    assert "--force" in cli(*command, "--seeds", 2, code=2)


def test_training_functions_get_the_train_part_and_each_seed(corpus, split, tmp_path):
    given = []

    def coin(items, seed):
        given.append(([item.id for item in items], seed))
        return lambda batch: np.random.default_rng(seed).random(len(batch))

    detectors = {"coin": coin, "reader": lambda items, seed: toys.reads_all}
    result = gullible.evaluate(corpus, tmp_path, detector=detectors, seeds=2)
    assert given == [([item.id for item in split.train], seed) for seed in (0, 1)]
    right = (np.array(toys.reads_all(split.test)) >= 0.5) == is_fake(split.test)
    assert (result.model, result.scores.accuracy.value) == ("reader", right.mean())
    behind = result.detectors["coin"].against_best["auc"]
    assert behind.change.high < 0 and behind.p < 0.05
    assert result.to_frame()["name"].to_list() == ["coin", "reader"]
    detectors["reader"] = lambda items, seed: toys.post_only
    with pytest.raises(GullibleError, match="`force`"):
        gullible.evaluate(corpus, tmp_path, detector=detectors, seeds=2)
    assert json.loads((tmp_path / "report.json").read_text())["model"] == "reader"


def test_an_interrupted_table_resumes(corpus, tmp_path, monkeypatch):
    fit, seeds = TfidfBaseline.fit, []

    def interrupted(training):
        seeds.append(training.seed)
        if seeds == [0, 1]:
            raise KeyboardInterrupt
        return fit(training)

    monkeypatch.setattr(TfidfBaseline, "fit", interrupted)
    monkeypatch.setattr("gullible.detectors.fitting.cached", lambda name, key, build: build())
    with pytest.raises(KeyboardInterrupt):
        gullible.evaluate(corpus, tmp_path, detector="tfidf", seeds=2)
    resumed = gullible.evaluate(corpus, tmp_path, detector="tfidf", seeds=2).detectors["tfidf"]
    first, second = resumed.measures.by_seed["auc"]
    assert (seeds, first) == ([0, 1, 1], second)


def test_accuracy_under_attack_is_the_audits(corpus):
    result = gullible.evaluate(corpus, detector=lambda *_: toys.reads_all, under_attack=1, limit=20)
    audit = gullible.audit(corpus, model=toys.reads_all, k=1, limit=20)
    [row] = result.detectors.values()
    assert row.accuracy_under_attack == audit.accuracy_under_attack[1]
    assert row.accuracy_under_attack.value < row.measures.accuracy.value
    assert result.attacked_items == 20


def test_a_detector_with_no_skill_does_not_stop_the_table(corpus, split):
    detectors = {
        "majority": lambda *_: lambda items: [0.1] * len(items),
        "timid": lambda *_: lambda items: [0.4 * score for score in toys.post_only(items)],
    }
    result = gullible.evaluate(corpus, detector=detectors, under_attack=1, limit=12)
    assert result.detectors["majority"].accuracy_under_attack is None
    assert "majority has no accuracy under attack" in result.to_html()
    real = np.mean([item.label == "real" for item in sample(split.test, 12, 0)])
    assert result.detectors["timid"].accuracy_under_attack.value == pytest.approx(real)


@pytest.mark.parametrize(
    ("others", "options", "message"),
    [
        (["tfdif"], {}, "No detector is called 'tfdif'"),
        (["timeline"], {}, "is for accounts"),
        (["hf:no/such-model"], {}, "not on this machine"),
        (["tfidf", "tfidf"], {}, "each detector once"),
        ([], {"fine_tune": {"epochs": 1}}, "is for a detector given as hf:"),
        ([], {"seeds": 0}, "1 or more"),
        ([], {"under_attack": 0}, "from 1 to"),
        ([], {"limit": 5}, "goes with"),
    ],
)
def test_a_slip_is_refused_before_any_training(others, options, message, corpus):
    with pytest.raises(GullibleError, match=message):
        gullible.evaluate(corpus, detector=[lambda *_: 1 / 0, *others], **options)


def test_an_error_on_a_cut_timeline_is_never_right(accounts):
    def model(items):
        fake = {item.id for item in accounts.items if item.label == "fake"}
        return [None if len(item.comments) == 1 else float(item.id in fake) for item in items]

    by_posts = gullible.evaluate(accounts, model=model).by_posts
    assert (by_posts[1].value, by_posts[2].value) == (0, 1)


def test_four_discordant_items_are_no_finding_by_the_interval_either():
    truth = np.arange(60) % 2 == 0
    calls = {"best": truth, "other": truth ^ (np.arange(60) < 4)}
    runs = {
        name: Runs(truth, 1.0 * own[None], np.where(own, "fake", "real")[None])
        for name, own in calls.items()
    }
    found = against_best(runs, "best", np.arange(60), 0)["other"]["accuracy"]
    assert found.p == pytest.approx(2 / 16, abs=0.03)
    assert found.change.high == pytest.approx(0)
