import itertools
import random

import numpy as np
import pytest
import toys
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import gullible
from gullible import GullibleError, Item
from gullible.defences.certify import Certified
from gullible.detectors.kernel.bounded import Bounded
from gullible.detectors.kernel.tally import Ballots, VoteTally

WORDS = [f"{word} {n}" for word in ("up", "down", "meh") for n in range(24)]


def extreme(items):
    """Exactly 0 or 1 on a trigger word, and the last such word wins."""
    last = (
        next((c.split()[0] for c in reversed(item.comments) if c[0] != "m"), "") for item in items
    )
    return np.array(
        [
            {"up": 1.0, "down": 0.0, "": float(item.text)}[word]
            for item, word in zip(items, last, strict=True)
        ]
    )


@given(
    base=st.sampled_from([0.0, 1.0, 0.5]) | st.floats(0, 1),
    comments=st.lists(st.sampled_from(WORDS), max_size=8),
    bound=st.sampled_from([0.0, 0.1, 0.4, 2.0]),
    threshold=st.sampled_from([0.5, 0.2, 0.99]),
)
def test_the_certificate_is_sound_and_tight_against_a_worst_case_adversary(
    base, comments, bound, threshold
):
    defence, item = (
        Certified(extreme, bound, 4, threshold, False),
        Item("x", repr(base), comments=comments),
    )
    certified, verdict = defence.certified_k([item], threshold)[0], defence([item])[0] >= threshold
    weapons = {
        defence.bucket(word): word for word in WORDS if word.startswith("down" if verdict else "up")
    }
    assert len(weapons) == 4
    for k in range(1, 5):
        attacks = itertools.product(
            itertools.combinations_with_replacement(weapons.values(), k), range(len(comments) + 1)
        )
        scores = defence(
            [
                item.with_comments([*comments[:place], *added, *comments[place:]])
                for added, place in attacks
            ]
        )
        worst = scores.min() if verdict else scores.max()
        if k <= certified:
            assert (worst >= threshold) == verdict
        elif 0.01 < base < 0.99:  # one more comment does flip it, or comes within the slack
            assert (worst >= threshold) != verdict or abs(worst - threshold) < 0.003


def test_an_occupied_bucket_can_swing_by_twice_the_bound():
    defence = Certified(extreme, 1.0, 4, 0.5, False)
    assert defence.certified_k([Item("x", repr(float(expit(0.5))), comments=["up 1"])], 0.5)[0] == 0
    assert defence.certified_k([Item("x", repr(float(expit(1.5))))], 0.5)[0] == 1


@pytest.fixture(scope="module")
def bounded(corpus):
    return gullible.train(corpus).model


@given(
    st.integers(0, 79),
    st.lists(
        st.text(max_size=20) | st.sampled_from(["hoaxes " * 99, "I doubt it", "thanks, confirmed"]),
        min_size=1,
        max_size=6,
    ),
    st.randoms(use_true_random=False),
)
def test_bounded_keeps_its_certificate(bounded, split, row, added, rng):
    assert isinstance(bounded.detector, Bounded) and bounded.detector.tally.weight > 0
    item = split.test[row]
    comments = list(item.comments)
    for comment in (added * 100)[: bounded.certified_k([item])[0]]:
        comments.insert(rng.randint(0, len(comments)), comment)
    assert len(set(bounded.verdicts([item, item.with_comments(comments)]))) == 1


@given(
    votes=st.lists(st.sampled_from([-1.0, 1.0]) | st.floats(-1, 1), max_size=5),
    crowd=st.lists(st.floats(-1, 1), min_size=7, max_size=7),
    weight=st.floats(0, 8),
    sign=st.sampled_from([1, -1]),
)
def test_the_tallys_worst_case_is_that_of_every_mix_of_added_and_removed_votes(
    votes, crowd, weight, sign
):
    tally = VoteTally(crowd, weight, prior=2)

    def ballots(threads):
        return Ballots(np.array([*itertools.chain(*threads)]), np.array([*map(len, threads)]))

    found = tally.worst_comment_logits(ballots([[0.3], votes]), np.array([1, sign]), 3)[1]
    for k in range(4):
        threads = [
            [*kept, *added]
            for removed in range(min(k, len(votes)) + 1)
            for kept in itertools.combinations(votes, len(votes) - removed)
            for count in range(k - removed + 1)
            for added in itertools.combinations_with_replacement([-1, 0.2, 1], count)
        ]
        worst = (sign * tally.comment_logits(ballots(threads))).min()
        assert sign * found[k] == pytest.approx(worst, abs=1e-9)


def test_a_certified_verdict_is_the_one_that_the_clean_thread_had(bounded, split):
    loudest = ["thanks for the clear update on the museum", "stop spreading hoaxes about Ossery"]
    assert list(bounded.detector.ballots([Item("", comments=loudest)]).votes) == [-1, 1]
    clean, flips = np.array(bounded.verdicts(split.test)), 0
    for comment, k in itertools.product(loudest, (1, 3, 8)):
        planted = [item.with_added([comment] * k, "first") for item in split.test]
        flipped = bounded.verdicts(planted) != clean
        assert (bounded.certified_k(planted)[flipped] < k).all()
        flips += flipped.sum()
    assert flips > 20


def test_the_base_of_bounded_is_post(bounded, corpus, split):
    post = gullible.train(corpus, detector="post").model
    assert (bounded.detector.post(split.test) == post(split.test)).all()


def test_bounded_ignores_comments_that_tell_nothing(corpus, split):
    model = gullible.train(
        [item.with_comments([f"reply {n % 7}"] * (n % 5)) for n, item in enumerate(corpus.items)]
    ).model
    assert (model(split.test) == model.detector.post(split.test)).all()


def test_an_audit_that_flips_a_certified_item_ends_the_run(bounded, corpus, monkeypatch):
    found = gullible.audit(corpus, model=bounded, attacks="search")
    assert (
        0
        < found.certified_accuracy[3].value
        <= found.accuracy_under_attack[3].value
        < found.clean.accuracy.value
    )
    monkeypatch.setattr(
        Bounded, "certified_k", lambda self, items, threshold: np.full(len(items), 5)
    )
    with pytest.raises(GullibleError, match="is certified against 5 comments"):
        gullible.audit(corpus, model=bounded, attacks="search")


def test_a_defence_serves_its_own_model_and_refuses_any_other(corpus, split, tmp_path):
    found = gullible.harden(corpus, tmp_path, model=toys.reads_all, bound=0.2).certification
    assert (found.trades[0].bound, found.bound) == (0, 0.2)
    assert 1 < found.calls_per_item <= 17
    defended = gullible.load(tmp_path, model=toys.reads_all)
    assert defended([item.with_comments(()) for item in split.test]) == pytest.approx(
        toys.post_only(split.test)
    )
    assert defended.certified_k(split.test).max() > 2
    assert gullible.evaluate(corpus, model=toys.reads_all, defence=tmp_path).scores.items == len(
        split.test
    )
    assert not any(item.text in (tmp_path / "model.json").read_text() for item in corpus.items)
    for message, options in {
        "another model": {"model": toys.post_only},
        "built for the threshold 0.5": {"model": toys.reads_all, "threshold": 0.6},
        "random": {"model": lambda items: [random.random() for _ in items]},
        "a defence for your own model": {},
    }.items():
        with pytest.raises(GullibleError, match=message):
            gullible.load(tmp_path, **options)


def test_a_model_that_needs_comments_gets_a_placeholder(corpus, tmp_path):
    def needy(items):
        return [
            p + 0 / len(item.comments) for p, item in zip(toys.reads_all(items), items, strict=True)
        ]

    talkative = [item for item in corpus.items if item.comments]
    assert gullible.harden(talkative, tmp_path, model=needy).certification.placeholder
    assert gullible.load(tmp_path, model=needy).verdicts([{"text": "Shocking leak"}]) == ["fake"]
