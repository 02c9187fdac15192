"""An encoder's own pooling, dense layers, prompt and length, against sentence-transformers."""

import json
import pickle
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import gullible
from gullible import GullibleError
from gullible.text.encoder import get_encoder
from gullible.text.published import as_published

TEXTS = ["the ferry is late", "thanks", "the dam is empty " * 9, ""]


@pytest.fixture
def folder(encoder, tmp_path):
    folder = shutil.copytree(encoder, tmp_path / "published")
    modules = {"": "Transformer", "1_Pooling": "Pooling", "2_Dense": "Dense"}
    files = {
        "modules.json": [
            {"idx": n, "name": str(n), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for n, (path, kind) in enumerate(modules.items())
        ],
        "sentence_bert_config.json": {"max_seq_length": 12},
        "config_sentence_transformers.json": {"prompts": {"q": "a b "}, "default_prompt_name": "q"},
        "1_Pooling/config.json": {"word_embedding_dimension": 48, "pooling_mode": "max"},
        "2_Dense/config.json": {
            "in_features": 48,
            "out_features": 20,
            "bias": False,
            "activation_function": "torch.nn.modules.activation.Tanh",
        },
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    weight = torch.randn(20, 48, generator=torch.Generator().manual_seed(0)) / 10
    save_file({"linear.weight": weight}, folder / "2_Dense/model.safetensors")
    return folder


def test_vectors_are_the_published_models_own(folder):
    from sentence_transformers import SentenceTransformer

    encoder = pickle.loads(pickle.dumps(get_encoder(as_published(str(folder)))))
    own = SentenceTransformer(str(folder)).encode(TEXTS, normalize_embeddings=True)
    assert own.shape == (4, 20)
    assert encoder.encode(TEXTS) == pytest.approx(own, abs=1e-3)


def test_a_model_stored_under_the_bare_name_keeps_the_mean(folder, encoder):
    assert np.array_equal(
        get_encoder(str(folder)).encode(TEXTS), get_encoder(encoder).encode(TEXTS)
    )


def test_a_trained_model_uses_it_and_finds_a_copy_of_it(folder, split, tmp_path, monkeypatch):
    trained = gullible.train(split.train[:60], tmp_path / "m", detector="post", encoder=str(folder))
    scores = trained.model(split.test[:5])
    assert f"st:{folder}" in "".join(file.read_text() for file in tmp_path.glob("m/*.json"))
    monkeypatch.setenv("GULLIBLE_ENCODER", str(folder.rename(tmp_path / "moved")))
    assert gullible.load(tmp_path / "m")(split.test[:5]) == pytest.approx(scores)


def test_code_pickles_and_missing_modules_are_refused(folder):
    def refused(message):
        with pytest.raises(GullibleError, match=message):
            get_encoder(as_published(str(folder)))

    (folder / "2_Dense/model.safetensors").rename(folder / "2_Dense/pytorch_model.bin")
    refused("Pickled weights")
    shutil.rmtree(folder / "1_Pooling")
    refused("1_Pooling is missing")
    (folder / "modules.json").write_text('[{"path": "", "type": "custom.Module"}]')
    refused("code of its own")
