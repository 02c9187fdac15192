"""`--detector hf:NAME`, on transformers with random weights."""

import pickle
import shutil

import numpy as np
import pytest
import torch
import transformers

import gullible
from gullible import GullibleError, Item
from gullible.detectors.fine_tuned import training as fine_tuning
from gullible.detectors.fitting import fit_detector
from gullible.detectors.protocol import Training
from gullible.labelling.noise import flipped
from gullible.training.loop import Schedule

QUICK = {"epochs": 4, "rate": 3e-3, "max_tokens": 48}
SMALL = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}


def pretrained(folder, encoder, kind="bert", **config):
    inputs = {"model_input_names": ["input_ids", "attention_mask"]} if kind == "distilbert" else {}
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder, **inputs)
    tokenizer.save_pretrained(folder)
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(tokenizer), **SMALL | config)
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return f"hf:{folder}"


@pytest.fixture(scope="module")
def trained(corpus, encoder, tmp_path_factory):
    """Its folder and its report. The transformer that it started from is gone."""
    start, out = (tmp_path_factory.mktemp(name) for name in ("start", "out"))
    shutil.copytree(encoder, start, dirs_exist_ok=True)
    report = gullible.train(corpus, out, detector=f"hf:{start}", fine_tune=QUICK)
    shutil.rmtree(start)
    return out, report


def test_it_learns_and_its_folder_stands_alone(trained, split):
    out, report = trained
    items = [*split.test[:20], Item("empty")]
    scores, model = report.model(items), gullible.load(out)
    assert report.scores.auc.value > 0.8
    assert {path.suffix for path in out.iterdir()} == {".json", ".safetensors"}
    assert (model(items) == scores).all()
    assert (pickle.loads(pickle.dumps(model.detector))(items) == scores).all()
    assert np.concatenate([model([item]) for item in items]) == pytest.approx(scores, abs=1e-5)
    assert 0 < len(model.held_out) < len(split.train) / 5


def test_it_reads_through_disguises_and_shortened_links(trained):
    texts = [
        "the dam http://t.co/aB3dE9xY1z",
        "the d\u0430m\u200b https://bit.ly/Zz99Qq",
        "the dam",
    ]
    plain, disguised, bare = trained[1].model([{"text": text} for text in texts])
    assert plain == disguised != bare


def test_it_takes_gradient_attacks_and_is_hardened(trained, corpus, tmp_path):
    out = trained[0]
    audit = gullible.audit(corpus, model=out, attacks="gradient", k=1, limit=16, max_length=60)
    assert audit.model.gradients_from == "the model itself"
    assert audit.worst_case[1].flipped > 0
    gullible.harden(corpus, tmp_path, model=out, max_calls=600)
    assert len(gullible.load(tmp_path).certified_k(corpus.items[:3])) == 3


def test_it_finds_wrong_labels_and_bears_noise(split, corpus, encoder):
    options = {"detector": f"hf-post:{encoder}", "fine_tune": {"epochs": 4, "rate": 0.01}}
    items = flipped(split.train, np.arange(len(split.train)) < 30)
    wrong = {item.id for item in items[:30]}
    suspects = gullible.labels(items, **options).suspects
    by_label = [
        [s.suspicion for s in suspects if (s.id in wrong) == side] for side in (True, False)
    ]
    assert np.mean(by_label[0]) > np.mean(by_label[1]) + 0.05
    study = gullible.noise(corpus, kinds=["random"], levels=[1], seeds=1, **options)
    clean, inverted = study.kinds["random"]
    assert clean.accuracy.value > 0.65 > 0.35 > inverted.accuracy.value
    assert len(clean.steps) == 4


@pytest.mark.parametrize(
    ("kind", "config"),
    [("bert", {"intermediate_size": 16}), ("distilbert", {"hidden_dim": 16}), ("gpt2", {})],
)
def test_the_shortcuts_give_the_gradients_of_each_item_alone(
    kind, config, encoder, split, tmp_path
):
    name = pretrained(tmp_path, encoder, kind, **config)
    detector = fit_detector(name, Training(split.train[:40], settings={"epochs": 1}))
    model, labels = detector.model.requires_grad_(), np.array([0, 1, 1, 0])
    inputs = [
        detector.encode(i.with_comments(i.comments[:n])) for n, i in enumerate(split.test[:4])
    ]
    weights = [p for name, p in model.named_parameters() if "embed" not in name]
    alone = sum(
        model(**{n: torch.tensor([v]) for n, v in one.items()}, labels=torch.tensor([label])).loss
        for one, label in zip(inputs, labels, strict=True)
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gullible.hardware.has_bfloat16", lambda: False)
        ours = fine_tuning._TrainingForward(model, detector.tokenizer).loss(inputs, labels)
    for found, expected in zip(*(torch.autograd.grad(x, weights) for x in (ours, alone / 4))):  # noqa: B905
        assert found.numpy() == pytest.approx(expected.numpy(), abs=1e-5)


@pytest.mark.parametrize("bfloat16", [False, True])
def test_only_the_upper_layers_move(bfloat16, encoder, split, tmp_path, monkeypatch):
    monkeypatch.setattr("gullible.hardware.has_bfloat16", lambda: bfloat16)
    name = pretrained(tmp_path, encoder, intermediate_size=16)
    after = fit_detector(name, Training(split.train[:40], settings={"epochs": 1})).model.bert
    before = transformers.AutoModel.from_pretrained(tmp_path).state_dict()
    moved = [key for key, value in after.state_dict().items() if not value.equal(before[key])]
    assert {key.split(".")[2] for key in moved if "pooler" not in key} == {"1", "2"}


def test_an_interrupted_training_resumes_to_the_same_weights(encoder, split, monkeypatch):
    training = Training(split.train[:60], settings=QUICK)
    whole = fit_detector(f"hf:{encoder}", training).state().fingerprint
    loss, steps = fine_tuning._TrainingForward.loss, []

    def interrupted(*arguments):
        steps.append(None)
        if len(steps) == 8:
            raise KeyboardInterrupt
        return loss(*arguments)

    monkeypatch.setattr(fine_tuning._TrainingForward, "loss", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fit_detector(f"hf:{encoder}", training)
    assert fit_detector(f"hf:{encoder}", training).state().fingerprint == whole
    assert len(steps) == 8 + 6  # of 12, with a check every 3


def test_it_trains_on_every_thread(encoder, split):
    used, before = [], torch.get_num_threads()
    training = Training(
        split.train[:20],
        settings={"epochs": 1},
        watch=lambda *_: used.append(torch.get_num_threads()),
    )
    torch.set_num_threads(2)
    try:
        fit_detector(f"hf-post:{encoder}", training)
    finally:
        torch.set_num_threads(before)
    assert used == [2]


def test_batches_by_length_take_each_row_once_with_little_padding():
    lengths = np.random.default_rng(0).integers(5, 100, 1000)
    batches = Schedule(1000, 16, 1, 1, lengths=lengths).batches(0, 0)
    assert len(set(batches.ravel())) == batches.size == 992
    assert lengths[batches].max(axis=1).mean() < 1.05 * lengths.mean()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epoch": 1}, "sets epochs, rate"),
        ({"batch": "2.5"}, "batch is a whole number from 1"),
        ({"rate": "nan"}, "rate is a number above 0"),
        ({"frozen": 1}, "at most 0 for this model"),
        ({"max_tokens": 513}, "at most 512"),
        ({"rate": 1e30}, "diverged"),
    ],
)
def test_a_bad_setting_is_named(settings, message, corpus, encoder):
    with pytest.raises(GullibleError, match=message):
        gullible.train(corpus, detector=f"hf:{encoder}", fine_tune=settings)
