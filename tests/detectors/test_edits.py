"""The default detectors under edits to the post."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import gullible
from gullible.attacks.posts.disguises import OF_TEXTS, OF_WORDS
from gullible.corpus.item import is_fake
from gullible.detectors.kernel import detector
from gullible.detectors.kernel.calibration import calibrate
from gullible.detectors.kernel.post import Post
from gullible.detectors.kernel.ridge import PENALTIES
from gullible.detectors.kernel.system import system_of
from gullible.detectors.protocol import Training
from gullible.text.folding import canonical, folded

STORED = Path(__file__).parents[1] / "storage" / "version1"


def disguised(item, disguise):
    return replace(item, text=disguise(item.text), comments=tuple(map(disguise, item.comments)))


@pytest.mark.parametrize("name", ["post", "bounded", "timeline"])
def test_no_invisible_edit_moves_a_score(name, corpus, accounts):
    data = accounts if name == "timeline" else corpus
    model, item = gullible.train(data, detector=name).model, data.items[0]
    edited = [disguised(item, disguise) for disguise in (OF_WORDS | OF_TEXTS).values()]
    np.testing.assert_allclose(model(edited), model([item])[0], atol=1e-9)


@pytest.mark.parametrize("name", ["post", "bounded"])
def test_a_stored_model_ignores_disguised_letters(name, corpus, monkeypatch):
    monkeypatch.setenv("GULLIBLE_ENCODER", str(STORED / "encoder"))
    model, item = gullible.load(STORED / name), corpus.items[0]
    styles = ("look-alikes", "full width", "zero width", "odd spaces", "double spaces")
    edited = [disguised(item, (OF_WORDS | OF_TEXTS)[style]) for style in styles]
    np.testing.assert_allclose(model(edited), model([item])[0], atol=1e-9)


def test_the_product_head_scores_as_its_kernel_does_and_is_stored_whole(split, monkeypatch):
    monkeypatch.setattr(detector, "_MOST_LOST", 1)
    monkeypatch.setattr(detector, "_CLEAN_PENALTY", np.inf)
    items = [folded(replace(item, event=None, comments=()), canonical) for item in split.train]
    training, truth = Training(items), is_fake(items)
    fitted = Post.from_state(Post.fit(training).state())
    system = system_of(Post.views_for(items), training)
    dual, held, _ = system.product.ridge.solve(truth - truth.mean(), PENALTIES, system.clusters)
    slope, offset = calibrate(held, truth)
    expected = slope * (system.product.ridge.kernel.astype(float) + 1) @ dual + offset
    assert fitted.product and fitted.logits(items) == pytest.approx(expected, abs=0.01)
    top = fitted.explain([replace(items[0], text="Shocking leak: the dam needs repairs")])[0]
    assert top["words"][0]["text"] in ("shocking", "leak") and top["words"][0]["weight"] > 0


def test_the_product_head_is_not_taken_where_it_costs_accuracy(split, monkeypatch):
    monkeypatch.setattr(detector, "_MOST_LOST", -1)
    assert Post.fit(Training(split.train)).product is None
