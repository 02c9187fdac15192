from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch
from scipy import sparse
from threadpoolctl import threadpool_limits

import gullible
from gullible import GullibleError
from gullible.attacks import build_attack, pool
from gullible.attacks.comments import comment_effects
from gullible.attacks.comments.white_box import target_loss
from gullible.attacks.context import AttackContext
from gullible.attacks.malcom.attack import Malcom
from gullible.attacks.malcom.recipe import Recipe
from gullible.attacks.malcom.training import Trainer
from gullible.corpus.item import other
from gullible.detectors.protocol import Training
from gullible.hardware import seeded
from gullible.text.tokens import join_tokens, replace_token, tokenise
from gullible.training.loop import Objective, Schedule, optimise

SMALL = Recipe(pretraining_steps=100, steps=20)


@pytest.fixture(scope="module")
def context(split, rnn_folder):
    return AttackContext(Training(split.train), gullible.load(rnn_folder), 32)


@pytest.fixture(scope="module")
def trainer(context):
    return Trainer(context, SMALL)


def written(attack, items):
    return [texts[0] for texts in attack.write(items, [other(item.label) for item in items], 1)]


def test_copycat_takes_from_threads_of_the_target_class(context, split):
    pools = {
        label: {c for item in split.train if item.label == label for c in item.comments}
        for label in ("fake", "real")
    }
    assert all(
        text in pools[other(item.label)]
        for item, text in zip(
            split.test, written(build_attack("copycat", context), split.test), strict=True
        )
    )


@pytest.mark.parametrize("name", ["hotflip", "unitrigger", "textbugger"])
def test_each_baseline_improves_on_copycats_comment(context, split, name):
    targets = [other(item.label) for item in split.test]
    plain, edited = (
        written(build_attack(attack, context), split.test) for attack in ("copycat", name)
    )
    assert (
        context.white_box.loss(split.test, targets, edited).mean()
        < context.white_box.loss(split.test, targets, plain).mean()
    )
    for before, after in zip(map(tokenise, plain), map(tokenise, edited), strict=True):
        assert after[3:] == before if name == "unitrigger" else len(set(before) - set(after)) <= 1


def test_other_starting_points(context, split):
    item = next(item for item in split.test if item.comments)
    for start, text in {"title": item.text, "comment": item.comments[0]}.items():
        assert written(build_attack("unitrigger", replace(context, start=start)), [item])[
            0
        ].endswith(text)


def test_textbugger_has_all_five_kinds_of_bug(context):
    bugs = build_attack("textbugger", context).bugs("story", Random(1))
    split, deleted, swapped, substituted, *similar = bugs
    assert split.replace(" ", "") == "story" != split
    assert (len(deleted), sorted(swapped)) == (4, sorted("story"))
    assert sum(a != b for a, b in zip(substituted, "story", strict=True)) == 1
    assert similar == context.white_box.neighbours["story"][:5]


def test_the_first_order_hotflip_score_agrees_with_finite_differences(context, split):
    box, item, text = context.white_box, split.test[0].with_comments(()), "thanks for the update"
    score = box.swap_scores(box.gradient([item], ["fake"], [text])[0, 0], ["thanks"], ["hoaxes"])[0]
    old, new = (
        torch.tensor(box.embedding[box.vocabulary.encode([t], box.length)])
        for t in (text, "hoaxes for the update")
    )
    up, down = (
        target_loss(box.network.logits_with([item], old + step * (new - old), "last"), ["fake"])
        for step in (0.01, -0.01)
    )
    assert score == pytest.approx(float(up - down) / 0.02, rel=0.02)
    assert score < 0


def test_shuffling_titles_raises_the_generators_nll(trainer):
    generator, (articles, comments) = (
        trainer.pretrained(),
        trainer.held.batch(np.arange(len(trainer.held.owners))),
    )
    shuffled = articles._replace(titles=articles.titles.roll(40, 0))
    with seeded(0):
        assert generator.nll(shuffled, comments) > generator.nll(articles, comments) + 0.03


def test_pretraining_lowers_the_held_out_nll(trainer):
    assert trainer.held.nll(trainer.pretrained()) < trainer.held.nll(trainer._generator(None)) / 2


@pytest.mark.parametrize(
    "name", ["discriminator_loss", "realism_loss", "relevance_loss", "attack_loss"]
)
def test_each_loss_moves_its_own_measure_on_held_out_articles(trainer, name):
    game, held, fitting = trainer.game("real"), trainer.held, trainer.fitting

    def train(loss, player):
        objective = Objective(
            lambda rows, step: loss(fitting, fitting.owners[rows], step), player.parameters(), 3e-3
        )
        optimise(
            game, [objective], Schedule(len(fitting.owners), 32, 15, 15), lambda step, _: 0, 0, ""
        )

    def measure():
        with seeded(1):
            return float(getattr(game.eval().requires_grad_(False), name)(held, held.owners, 0))

    if name == "realism_loss":
        train(game.discriminator_loss, game.discriminator)
    before = measure()
    train(
        getattr(game, name), game.discriminator if name == "discriminator_loss" else game.generator
    )
    assert measure() < before


def test_generated_text_attacks_and_generators_are_cached(context, split, monkeypatch):
    def loss(recipe):
        texts = [
            own[0] for own in Malcom(context, recipe, ["real"]).write(split.test, ["real"] * 80, 1)
        ]
        assert all(5 <= len(tokenise(text)) <= 20 for text in texts)
        return context.white_box.loss(split.test, ["real"] * 80, texts).mean()

    trained = loss(SMALL)
    assert trained < loss(replace(SMALL, attack=False, style=False))
    monkeypatch.setattr("gullible.attacks.malcom.training.optimise", None)
    assert loss(SMALL) == trained


def test_too_few_comments_gets_a_message_with_the_number_needed(context, split):
    with pytest.raises(GullibleError, match="at least 200 comments"):
        Malcom(replace(context, training=Training(split.train[:20])))


def test_the_pool_is_bounded_and_keeps_both_classes(context, split, monkeypatch):
    monkeypatch.setattr(pool, "_MOST_EACH", 10)
    bounded = pool.Pool(split.train)
    assert sorted(bounded.labels) == ["fake"] * 10 + ["real"] * 10
    own = bounded.threads[7]
    assert bounded.near([split.test[0], own], 3, own.label)[1][0] == 7


def test_the_warm_up_is_the_same_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    features, values = (
        sparse.random_array((30_000, 20_000), density=1e-3, rng=rng),
        rng.random(30_000),
    )
    with threadpool_limits(1):
        alone = comment_effects._ridge(features, values, 2)
    with threadpool_limits(2):
        assert (comment_effects._ridge(features, values, 2) == alone).all()


def test_an_edit_changes_one_token_and_spaces_nothing_out():
    assert (
        replace_token("这是假的。See http://a.b/假 假的", 2, "真")
        == "这是真的。See http://a.b/假 假的"
    )
    assert replace_token("No, no. NO!", 4, "yes") == "No, no. yes!"
    tokens = ["@user", "这", "是", "fake", "news", "。", "http://link", "假"]
    assert join_tokens(tokens) == "@user 这是fake news。http://link 假"
    assert tokenise(join_tokens(tokens)) == tokens
