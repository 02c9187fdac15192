"""`compose` and `gradient`, against models whose best comment is known."""

import zlib
from dataclasses import replace

import numpy as np
import pytest
import torch
import toys
import transformers
from scipy.special import expit, logit

import gullible
from gullible.detectors.adapters.huggingface import Classifier
from gullible.text.tokens import tokenise


def han(text):
    return "".join(chr(0x4E00 + zlib.crc32(word.encode()) % 9000) for word in text.split())


def weight(token):
    """It has nothing to do with the labels, so only the model's scores can show it."""
    return (zlib.crc32(token.encode()) % 201 - 100) / 100 * token.isalpha()


@pytest.mark.parametrize("spell", [str, han])
@pytest.mark.parametrize("window", [3, None])
def test_compose_comes_close_to_an_oracle(corpus, spell, window):
    posts = dict(
        zip((i.id for i in corpus.items), logit(toys.post_only(corpus.items)), strict=True)
    )
    items = [replace(i, comments=list(map(spell, i.comments))) for i in corpus.items]
    scale = 0.45 if window else 0.06

    def model(items):
        read = (set(tokenise(" ".join(i.comments))[:window]) for i in items)
        return expit(
            [
                4 * posts[i.id] * (0.25 if window else 1) + scale * sum(map(weight, own))
                for i, own in zip(items, read, strict=True)
            ]
        )

    words = sorted({t for item in items for c in item.comments for t in tokenise(c)}, key=weight)
    found = gullible.audit(items, model=model, attacks="compose", k=1)
    by_id = {item.id: item for item in items}
    eligible = [by_id[outcome.id] for outcome in found.items if outcome.correct]
    best = {
        "fake": [w for w in words if weight(w) < 0],
        "real": [w for w in words[::-1] if weight(w) > 0],
    }
    scores = model([item.with_added([" ".join(best[item.label])], "first") for item in eligible])
    possible = sum(
        (p >= 0.5) != (item.label == "fake") for p, item in zip(scores, eligible, strict=True)
    )
    assert found.worst_case[1].flipped >= 0.9 * possible > 5


@pytest.mark.parametrize("length", [1, 7])
def test_a_tiny_length_is_obeyed(corpus, rnn_folder, length):
    found = gullible.audit(corpus, model=rnn_folder, max_length=length, limit=10)
    assert max(len(text) for attempt in found.attempts for text in attempt.added) == length


@pytest.mark.parametrize("position", ["first", "last"])
def test_a_transformers_word_gradients_agree_with_finite_differences(encoder, tmp_path, position):
    torch.manual_seed(0)
    names = {0: "real", 1: "fake", 2: "satire"}
    transformers.AutoModelForSequenceClassification.from_pretrained(
        encoder, id2label=names
    ).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(encoder).save_pretrained(tmp_path)
    model, item = (
        Classifier(str(tmp_path), None),
        gullible.Item("", "the dam", comments=["what a week"]),
    )
    items, comments = [item, replace(item, text="")], [["thanks", "hoaxes"], ["hoaxes"]]
    found = model.word_gradients(items, comments, position)
    attacked = [i.with_added([" ".join(c)], position) for i, c in zip(items, comments, strict=True)]
    before, step = logit(model(attacked)), 0.02 * found[0][1] / np.linalg.norm(found[0][1])
    model.model.get_input_embeddings().weight.data[model.tokenizer.vocab["hoaxes"]] += torch.tensor(
        step
    )
    assert logit(model(attacked)) - before == pytest.approx(
        [own[-1] @ step for own in found], rel=0.1
    )
    assert "hoaxes" in model.word_embeddings()[0]


def test_gradient_finds_all_that_real_comments_do(corpus, rnn_folder):
    found = gullible.audit(corpus, model=rnn_folder, attacks="gradient,search", k=1).attacks
    assert found["gradient"][1].flipped >= found["search"][1].flipped > 0


def test_the_default_attacks_work_on_accounts(accounts):
    found = gullible.audit(
        accounts, model=gullible.train(accounts).model, k=[8], limit=6, max_length=200, budget=6
    )
    assert found.attacks["compose"][8].flipped > found.attacks["random"][8].flipped
