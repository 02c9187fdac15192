from dataclasses import replace

import numpy as np
import pytest
import torch

import gullible
from gullible import GullibleError
from gullible.detectors import DETECTORS, detector_class
from gullible.detectors.fitting import fit_detector, fit_model
from gullible.detectors.protocol import Training
from gullible.training.loop import Objective, Schedule, optimise, weights_of

FIVE = ["cnn", "rnn", "textcnn", "csi", "defend"]


@pytest.mark.parametrize("name", [name for name in DETECTORS if not name.startswith("hdsf")])
def test_each_learns_reloads_and_ignores_batch_mates(name, corpus, accounts, encoder, tmp_path):
    data = corpus if "thread" in detector_class(name).kinds else accounts
    trained = gullible.train(data, tmp_path, detector=name, encoder=encoder)
    items = [*data.items[:20], gullible.Item("empty")]
    scores = trained.model(items)
    assert trained.scores.auc.value > 0.8
    assert np.ptp(scores) > 0
    assert (gullible.load(tmp_path)(items) == scores).all()
    assert np.concatenate([trained.model([item]) for item in items]) == pytest.approx(
        scores, abs=1e-5
    )
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".safetensors"}


@pytest.mark.parametrize("name", FIVE)
@pytest.mark.parametrize("position", ["first", "last"])
def test_one_hot_soft_tokens_score_as_the_text_does(name, position, split):
    network, text = (
        fit_model(name, Training(split.train)).detector,
        "I doubt this harbour zzzz story",
    )
    items = [*split.test[:8], split.test[0].with_comments(["thanks"] * 25)]
    one_hot = torch.nn.functional.one_hot(
        torch.tensor(network.vocabulary.encode([text] * 9, network.length)), len(network.vocabulary)
    )
    soft = network.logits_with(
        items, one_hot.float() @ network.embedding_matrix(), position
    ).sigmoid()
    assert soft.numpy() == pytest.approx(
        network([item.with_added([text], position) for item in items]), abs=1e-5
    )


def test_defends_attention_to_comments_depends_on_the_sentences(split):
    network, item = fit_model("defend", Training(split.train)).detector, split.test[0]
    comments, present = torch.randn(1, 3, 32).expand(2, -1, -1), torch.ones(2, 3, dtype=torch.bool)
    attended = network.combine(
        [item, replace(item, text="Another story. Quite another.")], comments, present
    )[:, 32:]
    assert not torch.allclose(attended[0], attended[1])


def test_a_detector_refuses_the_wrong_kind_of_data(corpus, accounts, rnn_folder):
    with pytest.raises(GullibleError, match="is for accounts"):
        gullible.train(corpus, detector="timeline")
    with pytest.raises(GullibleError, match="fitted on threads"):
        gullible.predict(accounts, model=rnn_folder)


def test_explanations_point_at_the_telling_words_and_comments(corpus):
    item = {
        "id": "x",
        "text": "Shocking leak: the dam needs repairs",
        "comments": ["what a week", "stop spreading hoaxes about Ossery"],
    }
    why = gullible.predict([item], model=gullible.train(corpus).model, explain=True).rows[0]["why"]
    assert why["words"][0]["text"] in ("shocking", "leak") and why["words"][0]["weight"] > 0
    assert why["comments"][0]["text"].startswith("stop") and why["comments"][0]["weight"] > 0


def test_a_short_timeline_is_unsure(accounts):
    model, account = gullible.train(accounts).model, accounts.items[0]
    short = account.with_comments(account.comments[: model.rule.least_posts - 1] * 9)
    assert model.verdicts([account, short]) == ["fake", "unsure"]


def test_training_resumes_to_the_weights_of_an_unbroken_run(tmp_path):
    def train(stop_at=None):
        torch.manual_seed(0)
        module, x, steps = (
            torch.nn.Sequential(torch.nn.Dropout(), torch.nn.Linear(3, 1)),
            torch.randn(20, 3),
            [],
        )

        def loss(rows, step):
            steps.append(step)
            if step == stop_at:
                raise KeyboardInterrupt
            return (module(x[rows]) - 1).square().mean()

        optimise(
            module,
            [Objective(loss, module.parameters(), 0.1)],
            Schedule(20, 6, 20, 5),
            lambda step, _: -step,
            0,
            "",
            tmp_path / "c",
        )
        return weights_of(module)["1.weight"], steps[0]

    whole = train()[0]
    with pytest.raises(KeyboardInterrupt):
        train(stop_at=13)
    resumed, first_step = train()
    assert first_step == 10
    assert (resumed == whole).all()


def test_a_network_is_the_same_on_any_number_of_threads(split):
    def trained(threads):
        torch.set_num_threads(threads)
        network = fit_detector("cnn", Training(split.train, settings={"epochs": 1}))
        assert torch.get_num_threads() == threads
        return network.state().fingerprint, network(split.train).tolist()

    assert trained(3) == trained(1)
