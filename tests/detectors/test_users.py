import json
import random
import time
from types import SimpleNamespace

import numpy as np
import pytest
import toys
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import gullible
from gullible import GullibleError, Item, ModelOptions
from gullible.detectors.adapters.scikit_learn import as_document
from gullible.errors import IncompleteError


@pytest.mark.parametrize(
    ("predict", "message"),
    [
        (lambda items: [0.5], r"shape \(1,\) for 64 items"),
        (lambda items: [[0.2, 0.8]] * len(items), "only the fake class's column"),
        (lambda items: [np.nan] * len(items), "NaN for item 'demo-"),
        (lambda items: [2.5] * len(items), "logits"),
        (lambda items: ["fake"] * len(items), "Expected a probability"),
        (lambda items: None, "Expected a probability"),
        (lambda items: [random.random() for _ in items], "random"),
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


def test_a_transformers_classifier(encoder, tmp_path):
    import transformers

    def save(name, labels):
        transformers.set_seed(0)
        transformers.AutoModelForSequenceClassification.from_pretrained(
            encoder, id2label=dict(enumerate(labels))
        ).save_pretrained(tmp_path / name)
        transformers.AutoTokenizer.from_pretrained(encoder).save_pretrained(tmp_path / name)
        return f"hf:{tmp_path / name}"

    long = Item("a", "the ferry " * 5000, comments=["thanks"])
    items = [long, long.with_added(["I doubt it"], "last"), Item("b", "short")]
    scores = gullible.load(save("a", ["FAKE", "REAL"]))(items)
    assert scores[0] != scores[1]  # a long post leaves room for comments
    assert gullible.load(save("b", ["real", "fake"]))(items) == pytest.approx(1 - scores)
    with pytest.raises(GullibleError, match="LABEL_0, LABEL_1"):
        gullible.load(save("c", ["LABEL_0", "LABEL_1"]))
    with pytest.raises(GullibleError, match="not a sequence classifier"):
        gullible.load(f"hf:{encoder}")


def scores_for(body):
    return (
        200,
        {},
        json.dumps(
            {
                "scores": toys.reads_all(
                    [SimpleNamespace(**row) for row in json.loads(body)["items"]]
                )
            }
        ).encode(),
    )


def test_a_service_gives_a_functions_rows_and_its_secrets_reach_no_file(
    serve, cli, threads_file, tmp_path, monkeypatch, corpus
):
    monkeypatch.setenv("GULLIBLE_TOKEN", "sesame")
    url = serve(
        lambda body, headers: (
            scores_for(body) if headers["Authorization"] == "Bearer sesame" else (401, {}, b"")
        )
    )
    said = cli(
        "audit",
        threads_file,
        "--model",
        f"{url}?key=sesame",
        "--out",
        "run",
        "--attacks",
        "copycat",
        "--max-rate",
        1000,
    )
    rows = [json.loads(line) for line in (tmp_path / "run/examples.jsonl").read_text().splitlines()]
    assert [row["after"] for row in rows] == [
        a.after for a in gullible.audit(corpus, model=toys.reads_all, attacks="copycat").attempts
    ]
    assert "sesame" not in said + "".join(path.read_text() for path in (tmp_path / "run").iterdir())
    monkeypatch.delenv("GULLIBLE_TOKEN")
    assert "HTTP 401. Check GULLIBLE_TOKEN" in cli("evaluate", threads_file, "--model", url, code=2)


def test_a_service_is_asked_no_sooner_than_it_and_the_rate_cap_allow(serve, split, monkeypatch):
    waits, answers = [], [(429, {"Retry-After": 7}, b"")]
    model = gullible.load(
        serve(lambda body, _: answers.pop() if answers else scores_for(body)),
        options=ModelOptions(max_rate=0.2),
    )
    monkeypatch.setattr(time, "sleep", waits.append)
    assert model(split.test) == pytest.approx(toys.reads_all(split.test))
    assert waits == pytest.approx([0, 7, 5], abs=1)


@pytest.mark.parametrize(
    ("answer", "calls"), [((503, {}, b""), 4), ((429, {"Retry-After": 9999}, b""), 1), (None, 4)]
)
def test_retries_are_bounded(serve, split, monkeypatch, answer, calls):
    import threading

    asked = []

    def handle(*request):
        asked.append(request)
        return answer or threading.Event().wait(1) or (200, {}, b"")

    model = gullible.load(serve(handle), options=ModelOptions(timeout=0.2))
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    with pytest.raises(IncompleteError, match="not answering"):
        model(split.test[:1])
    assert len(asked) == calls


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("model.joblib", r"joblib.load\('model.joblib'\)"),
        ("mine.py", "mine.py:predict"),
        ("rnn", "gullible train DATA --detector rnn"),
        (LinearSVC(), "CalibratedClassifierCV"),
        (3, "not int"),
    ],
)
def test_what_is_not_a_model_is_told_how_to_become_one(source, advice):
    with pytest.raises(GullibleError, match=advice):
        gullible.load(source)
