"""`Item.extra` and `Item.replies`."""

from datetime import UTC, datetime

import pytest

import gullible
from gullible import ReadOptions, Reply
from gullible.text.tokens import tokenise

ROWS = [
    {
        "id": "a",
        "text": "The dam is empty",
        "is_fake": 1,
        "likes": 7,
        "comments": [
            {"text": "really?", "created_at": "2020-01-02", "in_reply_to": 5, "votes": 0},
            {"text": "no", "created_at": "2020-01-01", "in_reply_to": None, "votes": 3},
        ],
    },
    {"id": "b", "text": "The ferry is late", "is_fake": 0, "likes": 0, "comments": ["ok"]},
]
REPLIES = [
    Reply("no", datetime(2020, 1, 1, tzinfo=UTC), None, {"votes": 3}),
    Reply("really?", datetime(2020, 1, 2, tzinfo=UTC), "5", {"votes": 0}),
]


def metadata(items):
    return [(item.extra, item.replies) for item in items]


EXPECTED = [({"likes": 7}, REPLIES), ({"likes": 0}, [Reply("ok")])]


@pytest.mark.parametrize("name", ["copy.jsonl", "copy.parquet"])
def test_other_columns_are_read_and_exported_with_their_types(tmp_path, name):
    items = gullible.data(ROWS, export=tmp_path / name).corpus.items
    for source in (items, tmp_path / name):
        assert metadata(gullible.data(source).corpus.items) == EXPECTED


def test_a_table_of_comments_describes_them(tmp_path):
    (tmp_path / "c.csv").write_text("thread_id,text,parent_id,user\na,hm,c1,u1\na,no,,u2\n")
    read = ReadOptions(comments_table=tmp_path / "c.csv")
    item = gullible.data([{"id": "a", "text": "x"}], read=read).corpus.items[0]
    assert item.replies == [
        Reply("hm", None, "c1", {"user": "u1"}),
        Reply("no", extra={"user": "u2"}),
    ]


def test_a_model_gets_them_and_they_follow_their_comments():
    seen = []
    gullible.predict(ROWS, model=lambda items: seen.extend(items) or [0.5] * len(items))
    assert metadata(seen) == EXPECTED
    assert seen[0].with_comments(["new", "really?"]).replies == [Reply("new"), REPLIES[1]]


def test_a_link_ends_where_chinese_begins():
    assert tokenise("看http://t.cn/a1这是假的") == ["看", "http://link", "这", "是", "假", "的"]
    posts = [
        {"text": f"最新消息请看http://t.cn/a1{rest}"}
        for rest in ("大桥明天起封闭维修三个月", "学校宣布考试全部推迟一周")
    ]
    assert not [f for f in gullible.data(posts).findings if "duplicate" in f.message]


@pytest.mark.parametrize("columns", [{}, {"label": ""}, {"label": "truthy"}])
def test_no_copy_of_the_label_reaches_a_model(columns):
    labels = {"label": "fake", "label_id": 1, "verdict": "x", "truthy": "fake"}
    reply = {"text": "no", "label": "fake", "votes": 2}
    row = {"text": "t", "likes": 1, "comments": [reply], "extra": {"is_fake": 1}} | labels
    item = gullible.data([row], read=ReadOptions(columns=columns)).corpus.items[0]
    assert (item.extra, item.replies[0].extra) == ({"likes": 1}, {"votes": 2})
