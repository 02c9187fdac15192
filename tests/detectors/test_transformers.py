"""`hf:` against transformers' own output, on tiny models with random weights."""

import json
import pickle
import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

import gullible
from gullible import GullibleError, Item, ModelOptions
from gullible.detectors.adapters.function import differentiable

WORDS = "<s> <pad> </s> <unk> Is it so ? the bridge is closed says who no way".split()
ITEMS = [
    Item("a", "the bridge is closed", comments=["says who", "no way"]),
    Item("b", "the bridge", comments=["who"]),
    Item("c", "no way"),
    Item("d", "the bridge is closed " * 20, comments=["says who"] * 3),
    Item("e", "the bridge is closed " * 20, comments=["says who", "no way"] * 25),
]
SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
SIZES = {
    "gpt2": {},
    "xlnet": {"d_inner": 16, "d_model": 16, "n_head": 2},
    "distilbert": {"hidden_dim": 16},
    "modernbert": {"intermediate_size": 16, "cls_token_id": 0, "sep_token_id": 2},
}


def save(folder, kind="bert", labels=("real", "fake"), pair=True, tokenizer=(), **config):
    words = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    if pair:
        specials = [("<s>", 0), ("</s>", 2)]
        words.post_processor = processors.TemplateProcessing(
            "<s> $A </s>", "<s> $A </s> $B </s>", specials
        )
    inputs = ["input_ids", *["attention_mask"] * (kind != "fnet")]
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=words,
        model_input_names=inputs,
        **{"pad_token": "<pad>", "unk_token": "<unk>"} | dict(tokenizer),
    ).save_pretrained(folder)
    config = SMALL | SIZES.get(kind, {"intermediate_size": 16}) | {"pad_token_id": 1} | config
    config |= {"vocab_size": len(WORDS), "bos_token_id": 0, "eos_token_id": 2}
    torch.manual_seed(0)
    transformers.AutoModelForSequenceClassification.from_config(
        transformers.AutoConfig.for_model(
            kind, id2label=dict(enumerate(labels)), initializer_range=0.5, **config
        )
    ).save_pretrained(folder)
    return f"hf:{folder}"


def pair(item):
    return {"text": item.text, "text_pair": "\n".join(item.comments) or None}


def joined(item):
    return "\n".join([item.text, *item.comments])


def own(folder, items, layout=pair, **options):
    """By label, what transformers' pipeline gives for each item alone."""
    pipeline = transformers.pipeline("text-classification", str(folder), top_k=None)
    found = [pipeline([layout(item)], truncation=True, **options)[0] for item in items]
    return [{entry["label"]: entry["score"] for entry in row} for row in found]


@pytest.mark.parametrize(
    ("kind", "options", "cut"),
    [
        ("bert", {"max_position_embeddings": 40}, 40),
        ("bert", {"tokenizer": {"model_max_length": 9, "truncation_side": "left"}}, 9),
        ("distilbert", {"tokenizer": {"padding_side": "left"}}, 512),
        ("roberta", {"max_position_embeddings": 16}, 14),
        ("xlnet", {}, None),
        ("fnet", {}, 512),
        ("longformer", {"attention_window": 8}, 510),
        ("modernbert", {"classifier_pooling": "mean"}, 8192),
        ("bart", {"decoder_layers": 1, "decoder_attention_heads": 2}, 1024),
        ("gpt2", {"pair": False, "tokenizer": {"padding_side": "left"}}, 1024),
        ("gpt2", {"pair": False, "tokenizer": {"pad_token": "</s>"}}, 1024),
        ("gpt2", {"pair": False, "pad_token_id": None}, 1024),
    ],
)
def test_scores_are_those_of_transformers_own_pipeline(tmp_path, kind, options, cut):
    model = gullible.load(save(tmp_path, kind, **options))
    expected = own(tmp_path, ITEMS, joined if kind == "gpt2" else pair, max_length=cut)
    assert model(ITEMS) == pytest.approx([row["fake"] for row in expected], abs=1e-5)
    gradients = differentiable(model.detector).word_gradients
    together = gradients(ITEMS[:3], [["no", "way"]] * 3, "last")
    assert together[2].any()
    assert together[2] == pytest.approx(gradients(ITEMS[2:3], [["no", "way"]], "last")[0], abs=1e-4)


def test_a_long_context_model_reads_a_comment_after_the_512th_token(tmp_path):
    model = gullible.load(save(tmp_path, "modernbert", max_position_embeddings=2048))
    item = Item("a", "the bridge", comments=["says who"] * 300)
    items = [item, item.with_added(["no way " * 9], "last")]
    assert model(items) == pytest.approx([row["fake"] for row in own(tmp_path, items)], abs=1e-5)
    assert abs(np.diff(model(items))) > 1e-4


@pytest.mark.parametrize(
    ("layout", "written"),
    [
        (
            "{{ comments | join(' ? ') }} </s> {{ text }}",
            lambda i: f"{' ? '.join(i.comments)} </s> {i.text}",
        ),
        (
            '["{{ comments[:1] }}", "{{ post }}"]',
            lambda i: {"text": i.comments[0], "text_pair": i.text},
        ),
    ],
)
def test_the_users_layout(tmp_path, layout, written):
    model = gullible.load(save(tmp_path), options=ModelOptions(layout=layout))
    expected = [row["fake"] for row in own(tmp_path, ITEMS[:2], written)]
    assert pickle.loads(pickle.dumps(model))(ITEMS[:2]) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("labels", "problem"),
    [
        (["fake"], "regression"),
        (["fake"], None),
        (["FAKE", "REAL"], None),
        (["spam", "fake"], "multi_label_classification"),
    ],
)
def test_each_kind_of_head(tmp_path, labels, problem):
    source = save(tmp_path, labels=labels, problem_type=problem)
    weights = load_file(tmp_path / "model.safetensors")
    weights["classifier.weight"] /= 20
    weights["classifier.bias"] += 0.3
    save_file(weights, tmp_path / "model.safetensors")
    expected = [row.get("fake", row.get("FAKE")) for row in own(tmp_path, ITEMS)]
    assert gullible.load(source)(ITEMS) == pytest.approx(np.clip(expected, 0, 1), abs=1e-5)


def test_with_several_classes_the_verdict_is_the_likeliest_class(tmp_path):
    source = save(tmp_path, "gpt2", labels="abcd", pair=False)
    items = [Item(word, f"the {word}") for word in WORDS[4:]]
    best = [max(row, key=row.get) for row in own(tmp_path, items, joined)]
    assert len(set(best)) > 2
    for given in ("a", "b,c", "a,b,d"):
        verdicts = gullible.load(source, options=ModelOptions(given)).verdicts(items)
        assert verdicts == ["fake" if label in given else "real" for label in best]
    with pytest.raises(GullibleError, match="classes are a, b, c, d"):
        gullible.load(source)


@pytest.mark.parametrize("head", [None, torch.zeros(3, 16)])
def test_a_head_that_does_not_load_is_refused(tmp_path, encoder, head):
    source, weights = save(tmp_path), load_file(tmp_path / "model.safetensors")
    weights |= {"head.weight": weights.pop("classifier.weight")}
    weights |= {} if head is None else {"classifier.weight": head}
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(GullibleError, match=r"classifier\.weight, which would be filled at random"):
        gullible.load(source)
    with pytest.raises(GullibleError, match="not a sequence classifier"):
        gullible.load(f"hf:{encoder}")


def test_a_pipeline_object(tmp_path):
    source = save(tmp_path)
    model = gullible.load(transformers.pipeline("text-classification", str(tmp_path)))
    assert pickle.loads(pickle.dumps(model))(ITEMS) == pytest.approx(gullible.load(source)(ITEMS))
    with pytest.raises(GullibleError, match="not a text-classification pipeline"):
        gullible.load(transformers.pipeline("feature-extraction", str(tmp_path)))


def test_bertweets_tokenizer(tmp_path):
    source = save(tmp_path, "roberta", max_position_embeddings=32)
    (tmp_path / "tokenizer.json").unlink()
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "BertweetTokenizer"}')
    (tmp_path / "vocab.txt").write_text("no 1\nw@@ 1\na@@ 1\ny 1\n")
    (tmp_path / "bpe.codes").write_text("n o</w> 1\n")
    model, expected = gullible.load(source), own(tmp_path, ITEMS, max_length=30)
    assert model(ITEMS) == pytest.approx([row["fake"] for row in expected], abs=1e-5)
    assert differentiable(model.detector) is None


def test_a_revision_is_honoured_and_half_a_download_is_completed(tmp_path, monkeypatch):
    import huggingface_hub

    repository, real = tmp_path / "models--ann--judge", huggingface_hub.snapshot_download
    (repository / "refs").mkdir(parents=True)
    for ref, commit, labels in (("main", "a" * 40, "real fake"), ("v1", "b" * 40, "fake real")):
        save(repository / "snapshots" / commit, labels=labels.split())
        (repository / "refs" / ref).write_text(commit)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    scores = gullible.load("hf:ann/judge")(ITEMS)
    assert gullible.load("hf:ann/judge@v1")(ITEMS) == pytest.approx(1 - scores)

    folder = repository / "snapshots" / ("a" * 40)
    shard = shutil.move(folder / "model.safetensors", tmp_path)
    index = {"metadata": {}, "weight_map": dict.fromkeys(load_file(shard), "model-1.safetensors")}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(GullibleError, match=r"lacks model-1\.safetensors"):
        gullible.load("hf:ann/judge")

    def download(*arguments, local_files_only=False, **options):
        if not local_files_only:
            shutil.move(shard, folder / "model-1.safetensors")
        return real(*arguments, local_files_only=True, **options)

    monkeypatch.setattr("gullible.text.pretrained.snapshot_download", download)
    assert gullible.load("hf:ann/judge")(ITEMS) == pytest.approx(scores)


@pytest.mark.parametrize("layout", [None, '["{{ comments }}", "so {{ text }} ? {{ title }}"]'])
def test_a_posts_tokens_are_found_wherever_the_layout_puts_them(tmp_path, layout):
    model = gullible.load(save(tmp_path), options=ModelOptions(layout=layout))
    item = Item("a", "the bridge", "no way", ["says who"])
    [(spans, gradients)] = differentiable(model.detector).post_gradients([item])
    assert [item.content[start:end] for start, end in spans] == item.content.split()
    assert gradients.any(axis=1).tolist() == [True] * 4
