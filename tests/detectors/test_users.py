import asyncio
import pickle
import sys
from dataclasses import replace
from enum import Enum

import numpy as np
import pandas as pd
import pytest
import toys
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import gullible
from gullible import GullibleError, Item, ModelOptions
from gullible.detectors.adapters.scikit_learn import as_document
from gullible.detectors.scoring import score_each


@pytest.mark.parametrize(
    ("predict", "message"),
    [
        (lambda items: [0.5], r"shape \(1,\) for 64 items"),
        (lambda items: [[0.2, 0.8]] * len(items), "only the fake class's column"),
        (lambda items: [np.nan] * len(items), "NaN for item 'demo-"),
        (lambda items: [2.5] * len(items), "logits"),
        (lambda items: ["spam"] * len(items), "'spam' for item 'demo-.*no verdict"),
        (lambda items: dict.fromkeys(range(len(items)), 0.5), "Expected a probability"),
        (lambda items: {n / 99 for n in range(len(items))}, "Expected a probability"),
        (lambda items: [10**400] * len(items), "Expected a probability"),
        (lambda items: None, "Expected a probability"),
        (lambda items: [0.9 * p + 0.1 / len(items) for p in toys.reads_all(items)], "batch mates"),
        (lambda items: 1 / 0, "(?s)ZeroDivisionError on item 'demo-.*every item"),
    ],
)
def test_a_broken_model_is_told_what_was_expected(corpus, predict, message):
    with pytest.raises(GullibleError, match=message):
        gullible.audit(corpus, model=predict, attacks="random")


def test_a_model_cannot_change_the_items(split):
    def vandal(items):
        for item in items:
            item.comments.clear()
        return (0.5 for _ in items)

    item = {"text": "a", "comments": ["b"]}
    assert gullible.load(vandal)([item]) == [0.5]
    assert item["comments"] == ["b"]


@pytest.mark.parametrize(
    ("names", "given"),
    [(("fake", "real"), None), (("rumour", "non-rumour"), None), ((0, 1), "0"), ((1, 0), "1")],
)
def test_a_pipelines_fake_class_is_found_by_name_and_never_by_place(split, names, given):
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())
    pipeline.fit(
        map(as_document, split.train), [names[item.label == "real"] for item in split.train]
    )
    assert (
        gullible.evaluate(
            split.test, model=pipeline, model_options=ModelOptions(given)
        ).scores.auc.value
        > 0.8
    )
    if given:
        with pytest.raises(GullibleError, match=r"ModelOptions\.fake_label"):
            gullible.load(pipeline)


@pytest.mark.parametrize(
    ("answers", "given", "scores"),
    [
        (["FAKE", "non-rumour", "Real."], None, [1, 0, 0]),
        (np.array(["real", "fake", "fake"]), None, [0, 1, 1]),
        ([True, False, 0.25], None, [1, 0, 0.25]),
        ([0, 1, 2], "0", [1, 0, 0]),
        (np.array([0.0, 1.0, 2.0]), "0", [1, 0, 0]),
        ([-1, 1, "-1"], "-1", [1, 0, 1]),
        ([0.25, 1, " 0.5\n"], "1", [0.25, 1, 0.5]),
        ([*Enum("Verdict", "REAL FAKE"), "real"], None, [0, 1, 0]),
        ([False, True, True], "false", [1, 0, 0]),
        (["satire", "opinion", "made up"], "satire,made up", [1, 0, 1]),
        (["keep", "remove", "ban"], ["remove", "ban"], [0, 1, 1]),
    ],
)
def test_a_function_may_return_labels(split, answers, given, scores):
    model = gullible.load(lambda items: answers, options=ModelOptions(given))
    assert model(split.test[:3]).tolist() == scores


def test_a_probability_is_refused_where_the_fake_label_is_class_0(split):
    with pytest.raises(GullibleError, match="names a class"):
        gullible.load(lambda items: [0.9], options=ModelOptions("0"))(split.test[:1])


@pytest.mark.parametrize(
    "answers",
    [np.ma.array([0.5, 0.5], mask=[0, 1]), pd.Series([0.5, pd.NA]), [0.5, "Error: timeout"]],
)
def test_a_missing_score_is_an_error_and_never_a_verdict(split, answers):
    model = gullible.load(lambda items: answers, options=ModelOptions("ban"))
    assert list(score_each(model.detector, split.test[:2])[1]) == [1]


class UnprintableError(Exception):
    __str__ = None


@pytest.mark.parametrize(
    "error",
    [
        OSError("401 for url: https://ann:sesame@127.0.0.1/v1?key=sesame"),
        OSError("Max retries exceeded with url: /v1?key=sesame"),
        ValueError("\ud800\x1b[2J" + "x" * 10_000),
        UnprintableError(),
        asyncio.CancelledError(),
    ],
)
def test_an_exception_is_quoted_briefly_and_without_secrets(split, error):
    def raises(items):
        raise error

    for predict in (raises, lambda items: [error]):
        said = score_each(gullible.load(predict).detector, split.test[:1], trusted=True)[1][0]
        assert type(error).__name__ in said and "sesame" not in said
        assert said.isprintable() and len(said) < 600


@pytest.mark.parametrize("cells", [{"replies": ["a"]}, {"comments": np.nan}, {"comments": {1: 2}}])
def test_comments_in_another_shape_are_refused_and_never_dropped(cells):
    with pytest.raises(GullibleError, match="list of strings"):
        gullible.load(toys.reads_all)([{"text": "post"} | cells])


def test_an_answer_that_is_no_verdict_fails_alone_and_is_paid_for_once(split):
    answers = ["ban", None, "I cannot help with that", "unsure", np.nan, KeyError(), "keep"]
    calls = []
    model = gullible.load(lambda items: calls.append(1) or answers, options=ModelOptions("ban"))
    scores, errors = score_each(model.detector, split.test[:7])
    assert (scores[[0, 6]].tolist(), list(errors), calls) == ([1, 0], [1, 2, 3, 4, 5], [1])


def test_the_scores_of_a_model_inside_a_function_are_not_taken_for_the_functions():
    inner = gullible.load(lambda items: [0.9 if item.text else None for item in items])
    outer = gullible.load(lambda items: 1 - inner(items))
    scores, errors = score_each(outer.detector, [Item("a", "text"), Item("b")])
    assert (scores[0], list(errors)) == (pytest.approx(0.1), [1])


def test_an_async_function_keeps_one_loop_even_inside_a_running_one(split):
    loops = set()

    async def predict(items):
        loops.add(asyncio.get_running_loop())
        return await asyncio.gather(*(asyncio.sleep(0, "fake") for _ in items))

    async def each(items):
        for _ in items:
            yield 0.25

    async def notebook():
        return gullible.load(predict)(split.test[:2])

    assert asyncio.run(notebook()).tolist() == gullible.load(predict)(split.test[:2]).tolist()
    assert len(loops) == 1
    assert gullible.load(each)(split.test[:2]).tolist() == [0.25, 0.25]


def test_an_async_function_that_exits_is_a_failure_and_not_a_hang(split):
    async def predict(items):
        sys.exit(1)

    with pytest.raises(GullibleError, match="exit"):
        gullible.load(predict)(split.test[:1])


class Cautious(LogisticRegression):
    def predict(self, features):
        return np.where(self.predict_proba(features)[:, 0] > 0.55, "fake", "real")


@pytest.mark.parametrize(
    ("classifier", "threshold"),
    [
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.6, pos_label="fake"), 0.6),
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.6), 0.4),
        (
            FixedThresholdClassifier(
                LogisticRegression(), threshold=0.4, response_method="decision_function"
            ),
            0.5,
        ),
        (
            TunedThresholdClassifierCV(
                LogisticRegression(), cv=2, scoring=make_scorer(f1_score, pos_label="fake")
            ),
            None,
        ),
        (TunedThresholdClassifierCV(LogisticRegression(), cv=2), None),
        (Cautious(), 0.5),
    ],
)
def test_a_pipelines_verdict_is_its_own(split, classifier, threshold):
    pipeline = make_pipeline(TfidfVectorizer(), classifier)
    pipeline.fit(map(as_document, split.train), [item.label for item in split.train])
    texts, model = list(map(as_document, split.test)), gullible.load(pipeline)
    assert model.verdicts(split.test) == pipeline.predict(texts).tolist()
    assert threshold is None or model.rule.threshold == pytest.approx(threshold)
    if threshold != 0.5:
        assert model(split.test) == pytest.approx(pipeline.predict_proba(texts)[:, 0])


@pytest.mark.parametrize("given", ["a", "b"])
def test_a_tie_is_broken_as_the_model_breaks_it(given):
    pipeline = make_pipeline(TfidfVectorizer(), KNeighborsClassifier(2)).fit(
        ["aa", "bb"], ["a", "b"]
    )
    model, items = gullible.load(pipeline, options=ModelOptions(given)), [Item("", "aa")]
    assert model.verdicts(items) == ["fake" if given == "a" else "real"]
    assert model(items) == pytest.approx([0.5])


@pytest.mark.parametrize("given", ["satire", "satire,hoax", "hoax,satire,spin"])
def test_with_several_classes_the_verdict_is_the_likeliest_class(split, given):
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())
    classes = np.random.default_rng(0).choice(["satire", "hoax", "spin", "news"], len(split.train))
    pipeline.fit(map(as_document, split.train), classes)
    own = np.isin(pipeline.predict(map(as_document, split.test)), given.split(","))
    model = gullible.load(pipeline, options=ModelOptions(given))
    assert model.verdicts(split.test) == np.where(own, "fake", "real").tolist()
    assert 0 < own.mean() < 1
    with pytest.raises(GullibleError, match="classes are hoax, news"):
        gullible.load(pipeline, options=ModelOptions(f"{given},misspelt"))


def test_a_pipeline_may_take_a_data_frame(split):
    items = [replace(item, extra={"likes": n % 7}) for n, item in enumerate(split.train[:60])]
    frame = pd.DataFrame(
        {"body": i.text, "comments": "\n".join(i.comments), "n": len(i.comments), "label": i.label}
        | i.extra
        for i in items
    )
    columns = make_column_transformer(
        (TfidfVectorizer(), "body"),
        (TfidfVectorizer(), "comments"),
        ("passthrough", ["likes", "n"]),
    )
    pipeline = make_pipeline(columns, LogisticRegression()).fit(frame, frame.label)
    layout = '{"body": "{{ text }}", "n": "{{ comments | length }}"}'
    model = pickle.loads(pickle.dumps(gullible.load(pipeline, options=ModelOptions(layout=layout))))
    assert model(items) == pytest.approx(pipeline.predict_proba(frame)[:, 0])
    with pytest.raises(GullibleError, match=r"body, n, label, which the items lack.*--layout"):
        gullible.load(pipeline)(items)


def test_a_wrong_name_in_a_file_is_answered_with_the_right_ones(toys_file):
    with pytest.raises(GullibleError, match=r"called 'predict'\. It has: .*reads_all, first_ten"):
        gullible.load(f"{toys_file}:predict")


def test_a_defence_remembers_which_label_is_fake(corpus, tmp_path):
    def moderate(items):
        return ["remove" if p >= 0.5 else "keep" for p in toys.post_only(items)]

    options, items = ModelOptions(fake_label="remove"), corpus.items[:100]
    gullible.harden(items, tmp_path, model=moderate, model_options=options, defences="normalise")
    defended = gullible.load(tmp_path, model=moderate)
    assert list(defended(items) == 1) == [answer == "remove" for answer in moderate(items)]


def test_a_tuned_threshold_is_kept_through_a_file_and_a_filter(corpus, split, tmp_path):
    classifier = FixedThresholdClassifier(LogisticRegression(), threshold=0.6, pos_label="fake")
    pipeline = make_pipeline(TfidfVectorizer(), classifier)
    pipeline.fit([i.text for i in split.train], [i.label for i in split.train])
    (tmp_path / "mine.py").write_text(
        f"import pickle\nmodel = pickle.loads({pickle.dumps(pipeline)})"
    )
    source, options = f"{tmp_path}/mine.py:model", ModelOptions(layout="{{ text }}")
    gullible.harden(
        corpus, tmp_path / "filter", model=source, defences=["coherency"], model_options=options
    )
    model = gullible.load(tmp_path / "filter", model=source, options=options)
    assert model.rule.threshold == 0.6
    assert model(split.test) == pytest.approx(
        pipeline.predict_proba([i.text for i in split.test])[:, 0]
    )
    assert gullible.load(source, threshold=0.3).rule.threshold == 0.3


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("model.joblib", r"joblib.load\('model.joblib'\)"),
        ("mine.py", "mine.py:predict"),
        ("rnn", "gullible train DATA --detector rnn"),
        (LinearSVC(), "CalibratedClassifierCV"),
        (3, "not int"),
        ("chat:http://", "URL is not valid"),
        ("chat:127.0.0.1/v1", "URL is not valid"),
    ],
)
def test_what_is_not_a_model_is_told_how_to_become_one(source, advice):
    with pytest.raises(GullibleError, match=advice):
        gullible.load(source)
