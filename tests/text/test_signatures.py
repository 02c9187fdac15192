import shutil

import pytest
from safetensors.numpy import load_file, save_file

import gullible
from gullible import GullibleError
from gullible.text.encoder import _on_device


@pytest.fixture(params=["post", "rnn"])
def stored(request, corpus, encoder, tmp_path, monkeypatch):
    """A model in `model`, with its encoder in `encoder`, and its scores."""
    shutil.copytree(encoder, tmp_path / "encoder")
    monkeypatch.delenv("GULLIBLE_ENCODER")
    options = {"detector": request.param, "encoder": str(tmp_path / "encoder")}
    scores = gullible.train(corpus.items[:100], tmp_path / "model", **options).model(corpus.items)
    _on_device.cache_clear()
    return scores


def test_a_model_refuses_an_encoder_that_has_changed(stored, tmp_path):
    weights = load_file(path := tmp_path / "encoder/model.safetensors")
    name = "embeddings.word_embeddings.weight"
    save_file(weights | {name: weights[name][::-1].copy()}, path, {"format": "pt"})
    with pytest.raises(GullibleError, match="has changed since this model was trained"):
        gullible.load(tmp_path / "model")


def test_a_model_finds_its_encoder_in_a_new_place(stored, corpus, tmp_path, monkeypatch):
    (tmp_path / "encoder").rename(tmp_path / "moved")
    with pytest.raises(GullibleError, match="in GULLIBLE_ENCODER"):
        gullible.load(tmp_path / "model")
    monkeypatch.setenv("GULLIBLE_ENCODER", str(tmp_path / "moved"))
    assert gullible.load(tmp_path / "model")(corpus.items) == pytest.approx(stored, abs=1e-6)
