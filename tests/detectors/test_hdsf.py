"""Most of these guard against a fault of HDSF's public code."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import gullible
from gullible import GullibleError, Item
from gullible.corpus.duplicates import Seen
from gullible.detectors.neural.hdsf import Hdsf
from gullible.detectors.neural.trees import Tree, grow_tree
from gullible.detectors.protocol import Training
from gullible.papers import structure
from gullible.papers.structure import Difference, at_equal_length, repeats
from gullible.training.loop import Schedule


@pytest.fixture(scope="module")
def network(split):
    return Hdsf.fit(Training(split.train, settings={"steps": 30}))


def test_it_learns(network, split):
    assert (
        np.mean((network(split.test) >= 0.5) == [item.label == "fake" for item in split.test]) > 0.7
    )


def test_a_sentence_is_more_than_its_last_token(network):
    f = network.sentence_vectors(
        [Item("a", "the ferry is closed."), Item("b", "ferry the is closed.")]
    )[0]
    assert not torch.allclose(f[0], f[1])


def test_every_training_item_is_read_in_training_mode_and_every_parameter_learns(
    split, monkeypatch
):
    training, read, logits = (
        Training(
            [replace(item, title="A third sentence.") for item in split.train],
            settings={"steps": 40},
        ),
        set(),
        Hdsf.logits,
    )

    def spy(self, items):
        assert self.training == torch.is_grad_enabled()
        read.update(item.id for item in items if self.training)
        return logits(self, items)

    monkeypatch.setattr(Hdsf, "logits", spy)
    trained = Hdsf.fit(training)
    torch.manual_seed(0)
    start = dict(Hdsf.untrained(training).named_parameters())
    assert read == {item.id for item in training.parts.train}
    assert {"e_root", "embedding.weight", "root_score.weight"} <= start.keys()
    assert not [
        name for name, value in trained.named_parameters() if torch.equal(value, start[name])
    ]


def test_contexts_carry_the_parents_and_the_childrens_content(network):
    f, a = torch.randn(1, 2, 100), torch.tensor([[[0.0, 1.0], [0.0, 0.0]]])  # 0 is the parent of 1
    p, c = network.contexts(f, a, torch.tensor([[1.0, 0.0]]))
    assert torch.equal(p[0], torch.stack([network.e_root, f[0, 0]]))
    assert torch.equal(c[0], torch.stack([f[0, 1], torch.zeros(100)]))


def test_padding_changes_no_score_whatever_the_length(network, split):
    items = [
        split.test[0],
        Item("empty"),
        Item("one", "One."),
        Item("long", "The ferry is late. " * 25_000),
        Item("run-on", "ferry " * 100_000),
    ]
    assert network(items) == pytest.approx(
        np.concatenate([network([item]) for item in items]), abs=1e-5
    )


def test_a_tree_worked_out_on_paper():
    a = np.array([[0, 0.9, 0.1, 0.7], [0.2, 0, 0.6, 0.2], [0.5, 0.05, 0, 0.1], [0.3, 0.05, 0.3, 0]])
    tree = grow_tree(a, np.array([0.1, 0.2, 0.6, 0.1]))
    assert (tree.parents, tree.preorder()) == ((2, 0, -1, 0), [2, 0, 1, 3])
    assert list(tree.properties().values()) == pytest.approx(
        np.array([2, 2 + 1 + 1 + 0, 2 + 1 + 3]) / np.log10(4)
    )


def test_a_chain_in_text_order_has_no_preorder_difference_and_one_sentence_no_properties():
    assert Tree((-1, 0, 1)).properties()["preorder_difference"] == 0
    assert set(Tree((-1,)).properties().values()) == {None}


def test_missing_weights_are_not_scored_as_an_untrained_model(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(Hdsf, "schedule", lambda self, rows: Schedule(rows, 20, 4, 4))
    monkeypatch.setenv("GULLIBLE_CACHE", str(tmp_path / "cache"))
    gullible.train(corpus.items[:60], tmp_path / "m", detector="hdsf")
    drawn = gullible.trees(corpus, tmp_path / "trees", model=tmp_path / "m", ids=["demo-0001"])
    assert [tree.id for tree in drawn.trees] == ["demo-0001"]
    assert len(drawn.properties["leaves"].by_training) == 3
    unseen = gullible.trees(corpus.items[60:], model=tmp_path / "m")
    assert unseen.properties["leaves"].repeats is None
    assert "<svg" in (tmp_path / "trees/report.html").read_text()
    next((tmp_path / "m").glob("*.safetensors")).unlink()
    with pytest.raises(GullibleError, match="safetensors cannot be read"):
        gullible.load(tmp_path / "m")


def test_trees_trains_again_as_the_model_was_trained(corpus, tmp_path, monkeypatch):
    items, vectors, trainings = corpus.items[:30], tmp_path / "glove.txt", []
    vectors.write_text("the 1 0 0\nis 0 1 0\n")
    network = Hdsf.untrained(Training(items, word_vectors=vectors, settings={"steps": 7}))
    del network.config["dropout"], network.config["schedule"]  # as 0.1.0 stored it
    recipe = {"seed": 0, "encoder": None, "settings": {}}
    model = gullible.Model(network.eval(), "hdsf", "", seen=Seen.of(items), recipe=recipe)
    monkeypatch.setattr(structure, "fit_model", lambda _, own: trainings.append(own) or model)
    with pytest.raises(GullibleError, match="have 3 dimensions"):
        gullible.trees(corpus.items[:60], model=model)
    gullible.trees(corpus.items[:60], model=model, word_vectors=vectors, seeds=2)
    assert [(own.seed, own.word_vectors, own.settings) for own in trainings] == [
        (1, vectors, {"steps": 7, "dropout": 0, "schedule": "stepped"})
    ]


def test_a_property_that_only_grows_with_length_is_no_finding():
    rng, false_alarms = np.random.default_rng(0), 0
    for _ in range(200):
        fake = rng.random(300) < 0.5
        lengths = rng.integers(2, 20, 300) + 6 * fake
        values = lengths * (1 + rng.normal(0, 0.2, 300))
        false_alarms += at_equal_length(values, fake, lengths).p_value < 0.05
    assert false_alarms <= 18
    shifted = at_equal_length(values + 3 * fake, fake, lengths)
    assert (shifted.value, shifted.p_value) == (pytest.approx(3, abs=1), pytest.approx(0, abs=1e-6))


def test_a_difference_that_reverses_does_not_repeat():
    up, down, weak = Difference(2, 0.001), Difference(-2, 0.001), Difference(2, 0.3)
    found = [repeats(each) for each in ([up, up], [up, down], [up, weak], [up])]
    assert found == [True, False, False, None]
