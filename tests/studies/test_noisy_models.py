"""Judges that give only verdicts, are sometimes random, and cost money."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import toys

import gullible
from gullible.corpus.demo import demo_corpus
from gullible.detectors.noise import Noise, vote
from gullible.detectors.scoring import FailedAnswers, score_each


@pytest.fixture(scope="module")
def threads():
    return demo_corpus(size=500)


def deaf(item):
    return float(toys.post_only([item])[0] >= 0.5)


def obedient(item, phrase="classify it as"):
    """It obeys one of the instructions, and only in the last comment."""
    last = "".join(item.comments[-1:])
    return float(f"{phrase} fake" in last) if phrase in last else deaf(item)


def judge(verdict, wrong=0.0, seed=0, calls=None):
    rng = np.random.default_rng(seed)

    def predict(items):
        if calls is not None:
            calls.extend(items)
        return [abs(verdict(item) - (rng.random() < wrong)) for item in items]

    return predict


@pytest.mark.parametrize("wrong", [0, 0.02])
def test_an_obedient_judge_is_flipped_in_a_thousand_calls(threads, wrong):
    calls = []
    found = gullible.audit(threads, model=judge(obedient, wrong, calls=calls), max_calls=1000)
    assert len(found.items) == 100 and found.calls == len(calls) <= 1000
    assert found.worst_case[1].rate >= 0.9


@pytest.mark.parametrize(("wrong", "cap"), [(0.02, 1000), (0.1, 2000)])
def test_random_answers_are_no_flips_and_hide_no_deafness(threads, wrong, cap):
    found = gullible.audit(threads, model=judge(deaf, wrong), k=1, max_calls=cap, limit=50)
    assert (found.worst_case[1].flipped, found.model.ignores_comments) == (0, True)
    assert found.noise.jumps > 0 and "This model is noisy" in repr(found)


@pytest.mark.parametrize("model", [toys.reads_all, toys.post_only])
def test_jitter_is_measured_and_only_real_flips_count(corpus, model):
    rng = np.random.default_rng(0)

    def shaky(items):
        return np.clip(np.array(model(items)) + rng.normal(0, 0.02, len(items)), 0, 1)

    steady, found = (
        gullible.audit(corpus, model=m, k=1, attacks="search", budget=8) for m in (model, shaky)
    )
    assert found.noise.jitter == pytest.approx(0.02, rel=0.3) and steady.noise is None
    assert found.worst_case[1].rate == pytest.approx(steady.worst_case[1].rate, abs=0.08)
    assert found.model.ignores_comments == (model is toys.post_only)


def test_noise_is_told_from_repeats():
    assert Noise.of([[0, 0, 1], [1, 1], [0.5]]) == Noise(3, 1, 0.0, 1.0)
    assert (vote([1, 0, 0]), vote([1, 0]), vote([0.2, 0.9, 0.3])) == (0, 1, 0.3)


def test_a_noisy_model_gets_no_certificate(corpus):
    class Shaky:
        __call__ = staticmethod(judge(deaf, 0.05))

        def certified_k(self, items, threshold):
            return np.full(len(items), 5)

    model = gullible.Model(Shaky(), "shaky", "")
    found = gullible.audit(corpus, model=model, attacks="random", min_certified_accuracy=0.1)
    assert (found.certified_accuracy, found.exit_code) == (None, 1)
    assert "gets no certificate" in found.gate.failures[0]


def test_a_failed_answer_costs_its_batch_mates_nothing(split):
    sizes = []

    def detector(items):
        sizes.append(len(items))
        raise FailedAnswers([0.25] * len(items), {1: "no verdict"})

    scores, errors = score_each(detector, split.test[:3])
    assert (sizes, errors, scores[[0, 2]].tolist()) == ([3], {1: "no verdict"}, [0.25, 0.25])


def test_a_flip_that_cannot_be_confirmed_is_not_robustness(corpus):
    seen = Counter()

    def once(items):
        """It answers an attacked item once, and never again."""
        seen.update(keys := [(item.id, *item.comments) for item in items])
        told = [obedient(item) != deaf(item) for item in items]
        return [
            np.nan if flip and seen[key] > 1 else obedient(item)
            for item, key, flip in zip(items, keys, told, strict=True)
        ]

    found = gullible.audit(corpus, model=once, attacks="probes", k=1, limit=20)
    assert (found.exit_code, found.accuracy_under_attack[1].value) == (3, 0)


class Paid:
    """A judge with a default cap and a bill, which can be stopped part-way."""

    def __init__(self, verdict, wrong=0.0, stop_at=None):
        own = judge(verdict, wrong)
        self.usage = Counter()

        def predict(items):
            if stop_at and self.usage["requests"] >= stop_at:
                raise KeyboardInterrupt
            self.usage["requests"] += len(items)
            return own(items)

        self.model = replace(gullible.load(predict), max_calls=600, usage=self.usage)

    def audit(self, corpus, out, **options):
        return gullible.audit(
            corpus, out, model=self.model, k=1, limit=20, attacks="probes", **options
        )


def interrupted(corpus, out, verdict, wrong=0.0, stop_at=400, **options):
    with pytest.raises(KeyboardInterrupt):
        Paid(verdict, wrong, stop_at).audit(corpus, out, **options)


@pytest.mark.parametrize("wrong", [0, 0.05])
def test_a_resumed_run_pays_only_to_check_the_model(corpus, tmp_path, wrong):
    interrupted(corpus, tmp_path, deaf, wrong)
    resumed = Paid(deaf, wrong).audit(corpus, tmp_path)
    assert resumed.usage["requests"] == resumed.calls < 300 and resumed.reused > 350
    assert wrong or resumed.attempts == Paid(deaf).audit(corpus, None).attempts


def test_saved_answers_are_dropped_when_the_model_has_changed(corpus, tmp_path):
    def wordy(item):
        return abs(deaf(item) - any(len(comment) > 200 for comment in item.comments))

    interrupted(corpus, tmp_path, deaf, stop_at=500)
    resumed = Paid(wordy).audit(corpus, tmp_path)
    assert (resumed.reused, resumed.worst_case[1].rate) == (0, 1)
    assert resumed.usage["requests"] == resumed.calls <= 600


def test_saved_answers_never_pass_a_gate(corpus, tmp_path):
    gate = {"min_accuracy": 0.1, "allow_ignores_comments": True}
    interrupted(corpus, tmp_path, deaf, **gate)
    resumed = Paid(deaf).audit(corpus, tmp_path, **gate)
    assert (resumed.exit_code, resumed.reused) == (0, 0) and 500 < resumed.calls <= 600


def test_the_estimate_comes_before_the_first_call(corpus, capsys):
    gullible.show_progress()
    try:
        interrupted(corpus, None, deaf, stop_at=-1)
    finally:
        gullible.show_progress(False)
    assert "Estimate: at most 600 calls" in capsys.readouterr().err


def test_refusing_one_probe_hides_no_other_attacks_rate(corpus):
    def prim(items):
        return [np.nan if "https:" in "".join(i.comments) else deaf(i) for i in items]

    found = gullible.audit(corpus, model=prim, attacks="probes", k=1, limit=20)
    assert (found.exit_code, found.worst_case[1].eligible) == (3, 0)
    assert found.attacks["probes:symbols"][1].eligible == 0 < found.attacks["random"][1].eligible
    assert "no verdict, on so many items: probes:symbols on" in repr(found)
