import itertools
import random
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
import toys

import gullible
from gullible import GullibleError, Reply
from gullible.corpus.demo import demo_corpus
from gullible.corpus.item import is_fake
from gullible.defences.operating_point import matching_cut, recalls

ELSEWHERE = [{"text": "what the model was trained on", "label": "fake"}]
LOUDEST = ["thanks for the clear update on the museum", "stop spreading hoaxes about Ossery"]


def counting(model, calls):
    return lambda items: calls.extend(items) or model(items)


@pytest.fixture(scope="module")
def folder(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    gullible.harden(corpus, folder, model=toys.reads_all, trained_on=ELSEWHERE)
    return folder


def test_no_mix_of_added_and_removed_comments_beats_the_certificate(folder, split):
    model, flips = gullible.load(folder, model=toys.reads_all), 0
    items = [item for item in split.test if len(item.comments) <= 6]
    for item, k, verdict in zip(
        items, model.certified_k(items), model.verdicts(items), strict=True
    ):
        changes = [
            (removed + added, item.with_comments([*kept, *[comment] * added]))
            for removed in range(min(3, len(item.comments)) + 1)
            for kept in itertools.combinations(item.comments, len(item.comments) - removed)
            for added in range(4 - removed)
            for comment in LOUDEST
        ]
        sizes, threads = zip(*changes, strict=True)
        flipped = np.array(model.verdicts(threads)) != verdict
        assert (np.array(sizes)[flipped] > k).all()
        flips += flipped.any()
    assert 5 < flips < len(items)


def test_an_item_costs_one_call_and_a_new_comment_none(folder, split):
    calls = []
    model = gullible.load(folder, model=counting(toys.reads_all, calls))
    calls.clear()
    model(split.test), model.certified_k(split.test)
    model([item.with_added(["more"], "last") for item in split.test])
    assert len(calls) == len(split.test) and not any(item.comments for item in calls)


def test_invisible_edits_change_no_score(folder, split):
    model = gullible.load(folder, model=toys.reads_all)
    disguised = [replace(i, text=i.text.replace("o", "\u043e\u200b")) for i in split.test]
    assert toys.reads_all(disguised) != toys.reads_all(split.test)
    assert model(disguised) == pytest.approx(model(split.test))


def test_a_model_that_knows_more_keeps_its_say_and_one_that_memorised_does_not(corpus, tmp_path):
    """Both look items up by id, and raise on any other id."""
    fake, rng = {item.id: item.label == "fake" for item in corpus.items}, random.Random(0)
    store = {name: 0.9 if label != (rng.random() < 0.02) else 0.1 for name, label in fake.items()}

    def by_id(items):
        return [store[item.id] for item in items]

    known = gullible.harden(corpus, tmp_path / "a", model=by_id, trained_on=ELSEWHERE)
    assert known.certification.model_share > 0.5 and known.after.overall.value > 0.95
    assert (
        gullible.evaluate(corpus, model=by_id, defence=tmp_path / "a").scores.accuracy.value > 0.93
    )
    unknown = gullible.harden(corpus, tmp_path / "b", model=by_id)
    assert unknown.validation_seen and unknown.certification.model_share < 0.3
    assert unknown.after.overall.value < 0.92 and "--trained-on" in repr(unknown)


def test_a_model_that_reads_metadata_is_known_again_without_storing_rare_values(corpus, tmp_path):
    def described(item):
        when = datetime(2024, 1, 1, tzinfo=UTC)
        replies = [Reply(c, when, extra={"by": f"secret-{item.id}"}) for c in item.comments]
        return replace(item, extra={"likes": 3, "site": "forum", "since": when}, described=replies)

    def model(items, scale=1.0):
        return [
            p * scale * {"forum": 1}[i.extra["site"]] * (i.extra["since"].year == 2024)
            + 0 * sum(reply.time.day + len(reply.extra["by"]) for reply in i.replies)
            for p, i in zip(toys.reads_all(items), items, strict=True)
        ]

    gullible.harden(list(map(described, corpus.items)), tmp_path, model=model)
    assert "secret" not in (tmp_path / "model.json").read_text()
    gullible.load(tmp_path, model=model)
    with pytest.raises(GullibleError, match="another model"):
        gullible.load(tmp_path, model=lambda items: model(items, 0.9))


def test_a_retrained_model_needs_only_the_same_command(cli, threads_file, toys_file, tmp_path):
    for name in ("reads_all", "post_only"):
        (tmp_path / "mine.py").write_text(f"{toys_file.read_text()}\npredict = {name}\n")
        cli("harden", threads_file, "--model", "mine.py:predict", "--out", "d")
        gullible.load("d", model="mine.py:predict")
    assert "--force" in cli(
        "harden", threads_file, "--model", "mine.py:predict", "--out", "d", "-k", 2, code=2
    )


@pytest.mark.parametrize("defences", ["stack", "certify"])
def test_a_rare_class_is_kept(tmp_path, defences):
    items = [i for n, i in enumerate(demo_corpus(size=1500).items) if n % 2 or n % 38 == 0]

    def wary(items):  # it says fake only with the comments' help
        return [p**12 for p in toys.reads_all(items)]

    found = gullible.harden(items, tmp_path, model=wary, defences=defences, trained_on=ELSEWHERE)
    before, after = (each.recall["fake"].value for each in (found.before, found.after))
    assert after > 0.6 * before > 0.1
    with pytest.raises(GullibleError, match="0% of fake items right"):
        gullible.harden(items, tmp_path / "deaf", model=wary, bound=0)
    assert not (tmp_path / "deaf").exists()


@pytest.mark.parametrize("threshold", [-1.5, 0, 1.5])
def test_a_better_ranking_is_cut_where_both_classes_gain(threshold):
    rng, truth = np.random.default_rng(0), np.arange(4000) < 800
    called, ours = (
        2 * truth - 1 + rng.normal(size=4000) > threshold,
        3 * truth + rng.normal(size=4000),
    )
    cut = matching_cut(ours, truth, called, 0.0, flattered=False)
    assert (recalls(ours >= cut, truth) >= recalls(called, truth) - 0.005).all()


@pytest.mark.parametrize("options", [{}, {"defences": "certify"}, {"export": "more.jsonl"}])
def test_calls_are_counted_capped_and_foreseen(corpus, tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    calls = []
    options |= {"model": counting(toys.reads_all, calls), "max_calls": 900}
    most = gullible.harden(corpus, "d", dry_run=True, **options).calls
    assert not calls and not list(tmp_path.iterdir())
    assert gullible.harden(corpus, "d", **options).calls == len(calls) <= most <= 900
    with pytest.raises(GullibleError, match="needs `max_calls`"):
        gullible.harden(corpus, "e", **options | {"max_calls": 100})


def test_exported_attacks_are_train_items_with_their_true_labels(corpus, split, tmp_path):
    out = tmp_path / "more.jsonl"
    found = gullible.harden(
        corpus,
        tmp_path / "d",
        model=toys.reads_all,
        defences="normalise",
        export=out,
        max_calls=3000,
    )
    copies, train = gullible.data(out).rows, {item.id: item for item in split.train}
    sources = [train[copy.id.partition("-planted")[0]] for copy in copies]
    assert found.exported == len(copies) > 100
    for copy, source in zip(copies, sources, strict=True):
        assert (copy.label, len(copy.comments)) == (source.label, len(source.comments) + 1)
    wrong, before = (
        (np.array(toys.reads_all(items)) >= 0.5) != is_fake(items) for items in (copies, sources)
    )
    assert (wrong & ~before).sum() >= 5


def test_a_noisy_model_is_defended_but_gets_no_certificate(corpus, split, tmp_path):
    rng = random.Random(0)

    def noisy(items):
        return [0.98 * p + 0.02 * rng.random() for p in toys.reads_all(items)]

    assert "no certificate" in repr(gullible.harden(corpus, tmp_path, model=noisy))
    with pytest.raises(GullibleError, match="no certificate"):
        gullible.load(tmp_path, model=noisy).certified_k(split.test)
    with pytest.raises(GullibleError, match="random"):
        gullible.harden(corpus, tmp_path / "c", model=noisy, defences="certify")


def test_accounts_and_articles_get_the_defences_that_suit_them(accounts, corpus, tmp_path):
    found = gullible.harden(accounts, tmp_path / "a", model=gullible.train(accounts).model)
    assert found.certification.reads_comments
    assert gullible.load(tmp_path / "a").certified_k(accounts.items).max() > 0
    articles = [item.with_comments(()) for item in corpus.items]
    assert gullible.harden(articles, tmp_path / "b", model=toys.post_only).defences == ["normalise"]


def test_a_passing_failure_of_the_model_is_not_remembered(folder, split):
    down = []
    model = gullible.load(folder, model=lambda items: 1 / 0 if down else toys.reads_all(items))
    down.append(True)
    with pytest.raises(GullibleError, match="ZeroDivisionError"):
        model(split.test[:1])
    down.clear()
    assert model(split.test[:1]) == gullible.load(folder, model=toys.reads_all)(split.test[:1])


def test_a_memorised_share_moves_the_cut_only_where_it_is_the_models_own_choice():
    truth = np.arange(4000) < 800
    ours = 3 * truth - 2.2 + np.random.default_rng(0).normal(size=4000)
    flagged = [
        (ours >= matching_cut(ours, truth, np.arange(4000) < count, 0.0, flattered=True)).sum()
        for count in (400, 799, 801, 1000)
    ]
    usual = (ours >= 0).sum()
    assert flagged[1:] == pytest.approx([usual, usual, 1000], abs=3) and flagged[0] < usual < 700
