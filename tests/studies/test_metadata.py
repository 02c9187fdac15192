"""Planted comments, to models that read likes, accounts, times and the reply tree."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
import toys

import gullible
from gullible import GullibleError, Reply
from gullible.attacks.metadata import CommentMetadata

START = datetime(2024, 5, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def described(corpus):
    def describe(item, posted):
        replies = [
            Reply(
                text,
                posted + timedelta(minutes=n + 1),
                f"c{n - 1}" if n % 2 else item.id,
                {
                    "id": f"c{n}",
                    "link": f"t3_{item.id}",
                    "likes": 1 + n,
                    "user": {"days": 30.5, "verified": False},
                },
            )
            for n, text in enumerate(item.comments)
        ]
        return replace(item, time=posted, described=replies, extra={"shares": 3})

    return [describe(item, START + timedelta(days=n)) for n, item in enumerate(corpus.items)]


def trusting(keeps):
    """It reads only some replies."""
    return lambda items: toys.reads_all(
        [item.with_comments([r.text for r in item.replies if keeps(r)]) for item in items]
    )


def test_every_input_is_a_whole_thread(described):
    own = {item.id: item for item in described}

    def strict(items):
        for item in items:
            replies, real = item.replies, own[item.id].replies
            times, ids = [r.time for r in replies], {r.extra["id"] for r in replies}
            assert item.extra == {"shares": 3} and [r.text for r in replies] == item.comments
            assert times == sorted(times) and all(own[item.id].time < time for time in times)
            assert len(ids) == len(replies)
            assert {r.parent for r in replies} <= {item.id, *ids}
            assert {r.extra["link"] for r in replies} <= {f"t3_{item.id}"}
            # A real reply is known by its time, and keeps its own metadata.
            times_of_real = {r.time: (r.text, r.extra) for r in real}
            assert all(
                times_of_real.get(r.time, (r.text, r.extra)) == (r.text, r.extra) for r in replies
            )
        return toys.reads_all(items)

    warm_up_failures = []

    def noting(items):
        try:
            return strict(items)
        except Exception as error:
            warm_up_failures.append(error)
            raise

    found = gullible.audit(described, model=noting, limit=20, k=2, budget=4)
    assert not warm_up_failures and found.worst_case[2].flipped
    assert "metadata of a real one" in repr(found)


def test_a_flip_replays_from_its_row(described, tmp_path):
    model = trusting(lambda reply: reply.extra["likes"] > 1)
    gullible.audit(described, tmp_path, model=model, attacks="search", budget=4, limit=30)
    rows = [json.loads(line) for line in (tmp_path / "examples.jsonl").read_text().splitlines()]
    items = {item.id: item.as_row() for item in described}

    def replayed(row):
        item = items[row["id"]]
        return item | {"id": None, "comments": [*item["comments"], *row["replies"]]}  # read by time

    scored = gullible.predict(list(map(replayed, rows)), model=model)
    assert [row["p_fake"] for row in scored.rows] == pytest.approx([row["after"] for row in rows])
    assert {row["flipped"] for row in rows} == {True, False}


def test_fixed_values_reach_the_model_and_the_report(described):
    def audit(**fixed):
        model = trusting(lambda reply: reply.extra["likes"] > 0 and reply.extra["user"]["days"] > 7)
        return gullible.audit(
            described, model=model, attacks="search", k=1, budget=4, comment_field=fixed
        )

    new = audit(**{"likes": "5", "user.days": "0"})
    assert new.worst_case[1].flipped == 0 < audit().worst_case[1].flipped
    assert "likes = 5, user.days = 0.0" in repr(new) and not new.model.ignores_comments
    assert "--comment-field likes=5 --comment-field user.days=0" in new.command


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("likes", "0", 0),
        ("likes", "", None),
        ("user.days", "2", 2.0),
        ("user.verified", "True", True),
        ("id", "007", "007"),
        ("time", "2024-05-01", START),
    ],
)
def test_a_value_is_typed_like_the_corpuss_own(described, name, text, value):
    found = CommentMetadata.of(described, {name: text}, 0).fixed[name]
    assert (found, type(found)) == (value, type(value))


def test_a_wrong_field_is_refused(described, corpus):
    for data, fixed, message in [
        (
            described,
            {"like": "0"},
            "no field 'like'. They have: id, likes, link, parent, time, user.days",
        ),
        (described, {"likes": "many"}, "int values here"),
        (corpus, {"likes": 0}, "only their text"),
    ]:
        with pytest.raises(GullibleError, match=message):
            gullible.audit(data, model=toys.reads_all, comment_field=fixed)


def test_a_copy_of_a_real_comment_does_not_take_its_metadata(described):
    item = next(item for item in described if item.comments)
    planted = CommentMetadata.of(described, {}, 0).planted(item, item.comments[:1], ())
    assert planted.replies[1:] == item.replies != planted.replies[:-1]
