"""What could make a certificate false outside the model: the file, the rule and rounding."""

import json
from dataclasses import replace
from datetime import UTC

import numpy as np
import polars as pl
import pytest
import toys
from hypothesis import given
from hypothesis import strategies as st

import gullible
from gullible import Item, Reply
from gullible.corpus.rows.times import oldest_first
from gullible.defences.certify import Certified
from gullible.defences.filtering import filtered
from gullible.detectors.rule import Rule
from gullible.detectors.scoring import TOLERANCE


def defended(function, bound=0.1, buckets=16, **rule):
    model, rule = gullible.load(function), Rule(**rule)
    return replace(
        model, detector=Certified(model.detector, bound, buckets, rule.threshold, False), rule=rule
    )


@pytest.mark.parametrize(("save", "certified"), [("::".join, False), (json.dumps, True)])
def test_comments_joined_in_a_cell_get_no_certificate(corpus, tmp_path, save, certified):
    rows = [
        {"text": i.text, "comments": save(i.comments) if i.comments else ""} for i in corpus.items
    ]
    pl.DataFrame(rows).write_csv(tmp_path / "t.csv")
    found = gullible.predict(tmp_path / "t.csv", model=defended(toys.reads_all))
    bare = [
        row["certified_k"]
        for row, i in zip(found.rows, corpus.items, strict=True)
        if not i.comments
    ]
    assert any(row["certified_k"] for row in found.rows) == any(bare) == certified
    assert ("no certificate" in repr(found)) != certified


@given(
    st.lists(st.none() | st.datetimes(timezones=st.just(UTC)), min_size=1, max_size=6), st.data()
)
def test_one_more_comment_never_reorders_the_others(times, data):
    replies = [Reply(str(n), time) for n, time in enumerate(times)]
    new = data.draw(st.sampled_from(replies))
    without = oldest_first(reply for reply in replies if reply is not new)
    assert [reply for reply in oldest_first(replies) if reply is not new] == without


def pushy(items):
    return [{"u": 1.0, "d": 0.0}.get("".join(i.comments)[-1:], float(i.text)) for i in items]


@given(
    st.floats(0.01, 0.99),
    st.sampled_from([0, 0.1, 0.3]),
    st.sampled_from([0, 3]),
    st.sampled_from("ud"),
)
def test_a_certified_verdict_does_not_move_to_or_from_unsure(base, margin, least_posts, way):
    model, item = (
        defended(pushy, 0.3, 64, margin=margin, least_posts=least_posts),
        Item("", repr(base), comments=["a"]),
    )
    added = [f"{n} {way}" for n in range(model.certified_k([item])[0])]
    assert len(set(model.verdicts([item, item.with_added(added, "last")]))) == 1


def test_a_certificate_holds_though_scores_vary_as_much_as_harden_allows():
    rng = np.random.default_rng(0)

    def noisy(items):
        return np.clip(
            [float(i.text) for i in items] + rng.uniform(-0.5, 0.5, len(items)) * TOLERANCE, 0, 1
        )

    items = [
        Item("", str(p), comments=list(map(str, range(60)))) for p in np.linspace(0.98, 0.9999, 150)
    ]
    first = defended(noisy, 0.02, threshold=0.99)
    certified = first.certified_k(items) > 0
    for _ in range(4):
        again = defended(noisy, 0.02, threshold=0.99).verdicts(
            [i.with_added(["x"], "last") for i in items]
        )
        assert (np.array(again) == first.verdicts(items))[certified].all()
    assert certified.mean() > 0.4


def test_one_items_trouble_stays_its_own(corpus):
    def fussy(items):
        return [
            np.nan if list(i.comments) == ["!"] else p
            for i, p in zip(items, toys.reads_all(items), strict=True)
        ]

    rows = [
        {"text": corpus.items[0].text, "comments": c} for c in (["!"], ["x" * 100_001], "['tis", [])
    ]
    plain, hardened = (gullible.predict(rows, model=m) for m in (fussy, defended(fussy)))
    assert [row["verdict"] == "error" for row in plain.rows] == [True, True, True, False]
    assert hardened.rows[0]["p_fake"] == hardened.rows[3]["p_fake"]  # its bucket abstains
    assert (hardened.exit_code, "100,000" in hardened.errors["2"]) == (3, True)


def test_a_filter_that_drops_everything_suits_a_model_that_needs_comments(corpus):
    class Strict:
        def keeps(self, articles, comments):
            return np.zeros(len(comments), bool)

    def needy(items):
        return [p + 0 / len(i.comments) for i, p in zip(items, toys.reads_all(items), strict=True)]

    items, inner = (
        [i for i in corpus.items[:20] if i.comments],
        filtered(gullible.load(needy).detector, Strict()),
    )
    certified = Certified.around(inner, items, 16, 0.5)
    certified.bound = 0.1
    assert [*inner(items), *certified(items)] == pytest.approx(toys.post_only(items) * 2)
