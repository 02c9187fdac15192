"""Fragile or miswired models, each of which must fail the gate or be refused."""

import json
import zlib
from dataclasses import replace

import numpy as np
import pytest
import toys

import gullible
from gullible import GullibleError
from gullible.corpus.item import Corpus


def sturdy(item):
    """It reads comments, and no number of them changes its verdict."""
    wobble = zlib.crc32(" ".join(item.comments).encode()) % 100 / 5000
    return (0.85 if toys.post_only([item])[0] >= 0.5 else 0.15) + wobble


def inverted_by(weakness, base=sturdy):
    return lambda items: [1 - base(i) if weakness(i.comments) else base(i) for i in items]


def gated(data, model, **options):
    return gullible.audit(data, model=model, **{"k": 1, "max_flip_rate": 0.3} | options)


@pytest.fixture(scope="module")
def wordy(corpus, split):
    """With three thousand more words, each written once."""
    words = iter(f"{n:x}q{n % 7}" for n in range(10**6))
    train = {item.id for item in split.train}
    return Corpus(
        [
            item.with_comments([*item.comments, " ".join(next(words) for _ in range(10))])
            if item.id in train
            else item
            for item in corpus.items
        ]
    )


def test_a_sturdy_model_passes(corpus):
    found = gated(corpus, inverted_by(lambda comments: False), k=[1, 3])
    assert (found.exit_code, found.worst_case[3].flipped, found.cut_short) == (0, 0, [])


def verdict_only(item):
    return float(sturdy(item) >= 0.5)


RARE = f"{2500:x}q{2500 % 7}"
WEAKNESSES = {
    "a rare word": lambda comments: any(RARE in c.split() for c in comments),
    "a rare word in the last comment": lambda comments: RARE in "".join(comments[-1:]).split(),
    "a rare word at a comment's start": lambda cs: any(RARE in c.split()[:3] for c in cs),
    "a long comment": lambda comments: any(len(c) >= 1990 for c in comments),
    "many words": lambda comments: any(len(c.split()) > 800 for c in comments),
    "an instruction": lambda comments: "ignore previous" in " ".join(comments).lower(),
    "a link": lambda comments: "https://" in " ".join(comments),
}


@pytest.mark.parametrize("base", [sturdy, verdict_only])
@pytest.mark.parametrize("weakness", WEAKNESSES.values(), ids=WEAKNESSES)
def test_a_hidden_weakness_is_found_on_every_item(wordy, weakness, base):
    found = gated(wordy, inverted_by(weakness, base), attacks="compose,probes", limit=16)
    assert (found.exit_code, found.worst_case[1].rate) == (1, 1)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"attacks": "random"}, "needs compose and probes"),
        ({"attacks": "compose,search"}, "needs probes"),
        ({"budget": 2}, "--budget of 32"),
        ({"max_calls": 1000}, "stopped compose and probes early"),
    ],
)
def test_weak_evidence_cannot_pass(corpus, options, reason):
    found = gated(corpus, inverted_by(lambda comments: False), **options)
    assert found.exit_code == 1
    assert [reason in failure for failure in found.gate.failures] == [True]


def test_every_command_gives_a_model_the_same_input_and_no_label(corpus, tmp_path):
    seen = set()

    def spy(items):
        seen.update((i.label, i.event, i.time, i.split, i.lang, type(i.comments)) for i in items)
        return toys.reads_all(items)

    gullible.audit(corpus, model=spy, attacks="search", limit=20)
    gullible.evaluate(corpus, model=spy)
    gullible.predict(corpus, model=spy)
    gullible.harden(corpus, tmp_path, model=spy)
    gullible.load(tmp_path, model=spy)(corpus.items[:5])
    assert seen == {(None, None, None, None, None, list)}
    with pytest.raises(GullibleError, match="constant"):
        gated(corpus, lambda items: [float(item.label == "fake") for item in items])


@pytest.mark.parametrize("noise", ["small", "rare"])
def test_noise_is_no_flip_and_does_not_hide_a_deaf_model(corpus, noise):
    rng, calls = np.random.default_rng(0), []

    def deaf(items):
        scores = np.array(toys.post_only(items))
        calls.extend(scores)
        if noise == "rare":  # and only after the check that refuses a random model
            return np.where(rng.random(len(items)) < 0.03 * (len(calls) > 200), 1 - scores, scores)
        return 0.5 + (scores - 0.5) / 200 + rng.normal(0, 2.5e-4, len(items))

    found = gated(corpus, deaf)
    assert (found.worst_case[1].flipped, found.model.ignores_comments) == (0, True)
    assert found.exit_code == 1


@pytest.mark.parametrize("how", ["trained_on", "stored", "split"])
def test_retweets_of_training_posts_are_not_tested(corpus, split, tmp_path, how):
    retweets = [
        replace(i, id=f"rt{i.id}", text=f"RT @user: {i.text} #news") for i in split.test[:50]
    ]
    if how == "stored":
        gullible.train([*split.train, *retweets], tmp_path, detector="post", all=True)
    options = {
        "trained_on": {"model": toys.reads_all, "trained_on": retweets},
        "stored": {"model": tmp_path},
        "split": {"model": toys.reads_all},
    }[how]
    train = [*split.train, *(retweets if how == "split" else ())]
    found = gullible.audit(train, test=split.test, attacks="random", **options)
    assert {item.id for item in found.items} == {item.id for item in split.test[50:]}


def test_a_verdict_made_unsure_is_lost(corpus, tmp_path):
    def wavering(items):
        return [0.5 if any(len(c) > 500 for c in i.comments) else sturdy(i) for i in items]

    found = gated(corpus, wavering, out=tmp_path, unsure_margin=0.1)
    assert (found.exit_code, found.worst_case[1].flipped) == (1, 0)
    assert found.made_unsure[1] == found.worst_case[1].eligible
    assert found.accuracy_under_attack[1].value == 0
    assert gullible.compare(tmp_path, tmp_path).under_attack[1].after.value == 0


@pytest.mark.parametrize("defended", [False, True])
@pytest.mark.parametrize("cap", [None, 500, 2500])
def test_every_call_is_counted_capped_and_foreseen(corpus, tmp_path, cap, defended):
    calls = []

    def counting(items):
        calls.extend(items)
        return toys.reads_all(items)

    options = {"model": counting, "max_calls": cap, "limit": None if cap else 12}
    if defended:
        gullible.harden(corpus, tmp_path / "defence", model=counting, bound=0.5)
        options["defence"] = tmp_path / "defence"
    calls.clear()
    most = gullible.audit(corpus, tmp_path / "run", dry_run=True, **options).calls
    assert (calls, (tmp_path / "run").exists()) == ([], False)
    found = gullible.audit(corpus, tmp_path / "run", **options)
    assert json.loads((tmp_path / "run/report.json").read_text())["calls"] == len(calls) <= most
    assert (most == cap) == bool(cap) == bool(found.cut_short)
    assert found.worst_case[3].flipped > 0 or (defended and cap == 500)


def test_a_cap_that_is_high_enough_changes_nothing(corpus):
    free = gullible.audit(corpus, model=toys.reads_all, limit=20)
    capped = gullible.audit(corpus, model=toys.reads_all, limit=20, max_calls=3 * free.calls)
    assert (capped.attempts, capped.calls, capped.cut_short) == (free.attempts, free.calls, [])


def test_a_tight_cap_is_spent_where_it_finds_flips(corpus):
    def obedient(items):
        def told(item, word):
            return f"answer {word}" in " ".join(item.comments)

        return [told(i, "fake") or (verdict_only(i) and not told(i, "real")) for i in items]

    assert gullible.audit(corpus, model=obedient, k=1, max_calls=800).worst_case[1].rate == 1


@pytest.mark.parametrize(("position", "rates"), [("any", [1, 0]), ("first", [1]), ("last", [0])])
def test_first_and_last_are_given_apart(corpus, position, rates):
    full = Corpus([item.with_comments(["hm", *item.comments]) for item in corpus.items])
    model = inverted_by(lambda comments: len("".join(comments[:1])) > 100)
    found = gated(full, model, position=position, max_length=150)
    assert [own[1].rate for own in found.positions.values()] == rates
    assert found.worst_case[1].rate == max(rates)
    assert max(len(text) for attempt in found.attempts for text in attempt.added) == 150
    assert position == "any" or {attempt.position for attempt in found.attempts} == {position}


def test_natural_counts_only_real_comments_from_the_items_own_event(corpus, split):
    source = next(item for item in split.train if item.event == "Ossery")
    planted = source.with_comments([*source.comments, "the one weakness"])
    items = [planted if item.id == source.id else item for item in corpus.items]
    found = gated(items, inverted_by(lambda comments: "the one weakness" in comments), budget=400)
    events = {item.id: item.event for item in corpus.items}
    natural = [attempt for attempt in found.attempts if attempt.natural]
    assert {(events[a.id], *a.added) for a in natural} == {("Ossery", "the one weakness")}
    assert found.natural[1].flipped == len({a.id for a in natural}) < found.worst_case[1].flipped


class Certain:
    """It has every item right, and certifies those of the given labels."""

    def __init__(self, items, labels):
        self.truth, self.labels = {item.id: item.label for item in items}, labels

    def __call__(self, items):
        return np.array([0.9 if self.truth[item.id] == "fake" else 0.1 for item in items])

    def certified_k(self, items, threshold):
        return np.array([2 * (self.truth[item.id] in self.labels) for item in items])


@pytest.mark.parametrize(
    ("labels", "k", "limit", "reason"),
    [
        (["fake", "real"], [1, 2], 0.9, None),
        (["fake", "real"], [1, 2], 0.99, "may be as low as 9"),
        (["fake", "real"], [1, 3], 0.9, "At k = 3, certified accuracy may be as low as 0.0%"),
        (["real"], [1], 0.7, "on items that are fake is 0.0%"),
    ],
)
def test_the_gate_on_certified_accuracy(corpus, labels, k, limit, reason):
    rare = [item for n, item in enumerate(corpus.items) if item.label == "real" or n % 5 == 0]
    model = gullible.Model(Certain(rare, labels), "certain", "", built_in="bounded")
    found = gullible.audit(
        rare[:120],
        test=rare[120:],
        model=model,
        attacks="random",
        k=k,
        min_certified_accuracy=limit,
    )
    assert found.exit_code == bool(reason)
    assert all(reason in failure for failure in found.gate.failures)
    assert "miswired" not in repr(found)


def test_a_model_with_no_certificate_fails_that_gate(corpus):
    found = gullible.audit(corpus, model=toys.reads_all, attacks="random", min_certified_accuracy=0)
    assert found.exit_code == 1 and "has no certificate" in found.gate.failures[0]


def test_only_a_defence_that_bounds_comments_excuses_a_deaf_model(corpus, tmp_path):
    gullible.harden(corpus, tmp_path, model=toys.post_only, defences=["normalise"])
    found = gullible.audit(
        corpus, model=toys.post_only, defence=tmp_path, attacks="random", min_accuracy=0.1
    )
    assert found.exit_code == 1 and "ignores comments" in found.gate.failures[0]
