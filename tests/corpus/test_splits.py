from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gullible import GullibleError, Item
from gullible.corpus.checks import check_corpus
from gullible.corpus.duplicates import Seen, duplicate_clusters
from gullible.corpus.item import Corpus
from gullible.corpus.splits import split_corpus


def ids(items):
    return {item.id for item in items}


@given(st.integers(0, 99))
def test_near_duplicates_stay_on_one_side_whatever_the_order(corpus, seed):
    items = list(corpus.items[:40])
    items += [
        replace(item, id=f"{item.id} copy", text=f"RT @x: {item.text} wow http://a.b")
        for item in items
    ]
    test = ids(split_corpus(Corpus(items), seed).test)
    assert 10 <= len(test) <= 22
    assert all(
        name.removesuffix(" copy") in test and f"{name.removesuffix(' copy')} copy" in test
        for name in test
    )
    assert test == ids(split_corpus(Corpus(items[::-1]), seed).test)


def test_accounts_that_share_half_their_posts_are_one_cluster():
    a, b, c = duplicate_clusters(
        [
            Item(str(start), comments=[f"post {n}" for n in range(start, start + 100)])
            for start in (0, 50, 500)
        ]
    )
    assert a == b != c


def test_splits_by_event_time_and_column(corpus):
    start = datetime(2020, 1, 1, tzinfo=UTC)
    items = [
        replace(item, time=start - timedelta(n), split="test" if n < 10 else "train")
        for n, item in enumerate(corpus.items)
    ]
    by_event, by_time = (split_corpus(Corpus(items), 0, by) for by in ("event", "time"))
    assert not {item.event for item in by_event.train} & {item.event for item in by_event.test}
    assert max(item.time for item in by_time.train) < min(item.time for item in by_time.test)
    assert split_corpus(Corpus(items), 0).test == items[:10]
    with pytest.raises(GullibleError, match="needs a `time`"):
        split_corpus(corpus, 0, "time")


def test_seen_items_are_never_tested_under_any_seed(corpus, split):
    seen = Seen.of(split.train)
    assert split_corpus(corpus, 7, seen=seen).test == split.test
    assert ids(split_corpus(corpus, 7, "duplicates", seen=seen).test) < ids(split.test)
    with pytest.raises(GullibleError, match="No item is left"):
        split_corpus(corpus, 0, seen=Seen.of(corpus.items))


def test_checks_find_what_would_make_a_score_a_lie(corpus):
    assert not {"shortcut", "boilerplate", "split-leak"} & {
        finding.kind for finding in check_corpus(corpus)
    }
    items = [
        replace(item, split="train", comments=["c"] * (item.label == "fake"))
        for item in corpus.items
    ]
    items += [replace(items[0], id=f"copy-000{n}", label="real", split="test") for n in range(2)]
    found = {finding.kind: finding for finding in check_corpus(Corpus(items))}
    assert set(found) == {"duplicates", "split-leak", "conflict", "boilerplate", "shortcut"}
    assert "number of comments" in found["shortcut"].message
