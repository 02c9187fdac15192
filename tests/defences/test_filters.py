from collections import Counter
from functools import partial
from random import Random

import numpy as np
import pytest
import toys

import gullible
from gullible import GullibleError
from gullible.attacks.context import AttackContext
from gullible.attacks.malcom.attack import Malcom
from gullible.attacks.malcom.recipe import Recipe
from gullible.attacks.plans import Attempt, Threat
from gullible.corpus.item import other
from gullible.defences.adversarial import attacked_both_ways
from gullible.defences.generated import Generated
from gullible.detectors.protocol import Training
from gullible.text.typos import BUGS


def test_filters_drop_few_real_comments_catch_typos_and_keep_a_certificate(
    corpus, split, rnn_folder, tmp_path
):
    found = gullible.harden(
        corpus, tmp_path / "a", model=rnn_folder, defences=["spelling", "coherency"]
    )
    assert all(rate.value <= 0.05 for rate in found.real_comments_dropped.values())
    model, item, rng = gullible.load(tmp_path / "a"), split.test[0], Random(0)
    bugged = [f"this {bug('story', rng)} is years old" for bug in BUGS for _ in range(5)]
    assert len(model.detector.inner.shortlist(item, bugged)) <= 0.2 * len(bugged)
    assert model([item.with_added(["stop spreading haoxes"], "first")]) == model([item])
    gullible.harden(
        corpus, tmp_path / "b", model=gullible.train(corpus).model, defences="coherency"
    )
    assert (
        gullible.audit(corpus, model=tmp_path / "b", attacks="random", k=1)
        .certified_accuracy[1]
        .value
        > 0.5
    )


def test_the_classifier_of_generated_comments_is_blind_to_casing_and_handles(split):
    real = [comment for item in split.train for comment in item.comments]
    salad = [
        " ".join(np.random.default_rng(n).permutation(comment.split()))
        for n, comment in enumerate(real)
    ]
    judge = Generated.learn(real[200:], salad[200:])
    assert judge.keeps([], real[:200]).mean() > 0.9 > 0.1 > judge.keeps([], salad[:200]).mean()
    assert judge.scores(["@bob " + real[0].upper()]) == judge.scores(real[:1])


def test_adversarial_training_lowers_the_flip_rate(corpus, rnn_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("gullible.defences.adversarial._ROUNDS", 2)
    gullible.harden(corpus, tmp_path / "a", model=rnn_folder, defences="adversarial")
    before, after = (
        gullible.audit(corpus, model=model, attacks="search", k=1).worst_case[1].rate
        for model in (rnn_folder, tmp_path / "a")
    )
    assert after < before
    with pytest.raises(GullibleError, match="built-in"):
        gullible.harden(corpus, tmp_path / "b", model=toys.reads_all, defences="adversarial")


def test_a_planted_comment_says_nothing_of_the_label(split):
    attempts = [
        Attempt(
            item.id, "", 1, other(item.label), "last", [f"to {other(item.label)}"], 0, 0, False, 1
        )
        for item in split.train
    ]
    planted = attacked_both_ways(split.train, attempts, np.random.default_rng(0), Threat())
    pairs = Counter((item.label, item.comments[-1]) for item in planted)
    assert pairs["fake", "to real"] == pairs["fake", "to fake"] > 0
    assert pairs["real", "to real"] == pairs["real", "to fake"] > 0


def test_the_generated_filter_drops_a_generators_comments(split, rnn_folder, monkeypatch):
    small = partial(Malcom, recipe=Recipe(pretraining_steps=15, steps=1))
    monkeypatch.setattr("gullible.defences.generated.Malcom", small)
    monkeypatch.setattr("gullible.defences.generated._ARTICLES", 60)
    context = AttackContext(Training(split.train), gullible.load(rnn_folder), 32)
    judge = Generated.fit(context)
    written = [
        own[0] for own in small(context, targets=["real"]).write(split.test, ["real"] * 80, 1)
    ]
    real = [comment for item in split.test for comment in item.comments]
    assert judge.keeps(written, written).mean() < 0.5 < 0.95 < judge.keeps(real, real).mean()
