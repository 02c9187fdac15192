"""The default detectors under edits to the post."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import gullible
from gullible.attacks.posts.disguises import OF_TEXTS, OF_WORDS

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
