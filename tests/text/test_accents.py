"""An accent can be saved joined to its letter or after it. Both are the same text."""

import unicodedata
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gullible
from gullible import Item
from gullible.corpus.duplicates import duplicate_clusters
from gullible.defences.certify import Certified
from gullible.text.tokens import tokenise

STORY = "El niño pidió más café y después cerró rápido el almacén"


def saved_as(form, item):
    def spelt(text):
        return unicodedata.normalize(form, text.replace("e", "é"))

    return replace(item, text=spelt(item.text), comments=tuple(map(spelt, item.comments)))


@given(st.text("aeÉéñü한 \u0301"))
def test_tokens_are_the_same(text):
    assert tokenise(unicodedata.normalize("NFD", text)) == tokenise(text)


@pytest.mark.parametrize("item", [Item("a", STORY), Item("a", comments=(STORY,))])
def test_a_copy_is_known_as_one(item):
    joined, apart = saved_as("NFC", item), replace(saved_as("NFD", item), id="b")
    assert joined.fingerprint == apart.fingerprint
    assert len(set(duplicate_clusters([joined, apart]))) == 1


@pytest.mark.parametrize("detector", ["post", "textcnn"])
def test_scores_are_the_same(split, detector):
    known = [saved_as("NFC", item) for item in split.train]
    model = gullible.train(known, detector=detector, all=True).model
    defended = Certified(model.detector, 0.5, 8, 0.5, placeholder=False)
    joined, apart = ([saved_as(form, item) for item in split.test] for form in ("NFC", "NFD"))
    for score in (model, defended):
        np.testing.assert_allclose(score(apart), score(joined), atol=1e-6)


@pytest.mark.parametrize("detector", ["bounded", "rnn"])
def test_a_text_scores_the_same_in_either_form_even_where_it_is_cut(corpus, detector):
    model, accents = gullible.train(corpus, detector=detector).model, "\u00e9" * 10 + " "
    item = Item("", accents * 100 + "Shocking leak", comments=[accents * 30 + "I doubt it"])
    apart = partial(unicodedata.normalize, "NFD")
    other = Item("", apart(item.text), comments=list(map(apart, item.comments)))
    assert model([item]) == model([other])
