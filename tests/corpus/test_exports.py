"""Two invented threads, in the shapes in which platforms and their scrapers give them."""

import json
import tracemalloc

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gullible
from gullible import GullibleError, ReadOptions
from gullible.corpus.read import read_corpus, stream_items
from gullible.progress import show_progress

POSTS = {"11": "The dam is quite empty", "12": "The ferry is late again"}
LABELS = {"11": "fake", "12": "real"}
# id, post, parent, text, seconds; not in order of time
REPLIES = [
    ("22", "11", "21", "it is not so", 1600000300),
    ("21", "11", "11", "who says that then", 1600000200),
    ("23", "12", "12", "as it always is", 1600000400),
]
THREADS = [
    ("11", POSTS["11"], ("who says that then", "it is not so")),
    ("12", POSTS["12"], ("as it always is",)),
]


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def csv(rows):
    return pd.json_normalize(rows).to_csv(index=False)


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return root if len(files) > 1 else root / name


def threads(items):
    return [(item.id, item.headline, item.comments) for item in items]


def tree(parent, node):
    return [node(r, tree(r[0], node)) for r in REPLIES if r[2] == parent]


def listing(kind, rows):
    return {"kind": "Listing", "data": {"children": [{"kind": kind, "data": r} for r in rows]}}


def reddit(reply, below=None):
    own, post, parent, text, time = reply
    links = {"link_id": f"t3_{post}", "parent_id": f"t{3 if parent == post else 1}_{parent}"}
    nested = {} if below is None else {"replies": listing("t1", below) if below else ""}
    return {"id": own, **links, "body": text, "created_utc": float(time), **nested}


def youtube(reply):
    snippet = {"videoId": reply[1], "textOriginal": reply[3], "publishedAt": reply[4]}
    parent = {"parentId": reply[2]} if reply[2] != reply[1] else {}
    return {"id": reply[0], "snippet": snippet | parent}


def youtube_thread(reply, below):
    snippet = {"videoId": reply[1], "topLevelComment": youtube(reply)}
    return {"id": reply[0], "snippet": snippet, "replies": {"comments": below}}


SUBMISSIONS = [{"id": i, "title": t, "selftext": "", "label": LABELS[i]} for i, t in POSTS.items()]
COMMENTS = [reddit(reply) for reply in REPLIES]
PLAIN = [{"id": i, "text": text, "label": LABELS[i]} for i, text in POSTS.items()]
V1 = [{"id": int(i), "full_text": t, "in_reply_to_status_id": None} for i, t in POSTS.items()] + [
    {"id": int(i), "full_text": text, "in_reply_to_status_id": int(parent), "created_at": time}
    for i, _, parent, text, time in REPLIES
]
V2 = [{"id": i, "conversation_id": i, "text": text} for i, text in POSTS.items()] + [
    {"id": i, "conversation_id": post, "text": text, "created_at": time}
    | {"referenced_tweets": [{"type": "quoted", "id": "9"}, {"type": "replied_to", "id": parent}]}
    for i, post, parent, text, time in REPLIES
]
EXPORTS = {
    "PRAW tables": {"posts.csv": csv(SUBMISSIONS), "comments.csv": csv(COMMENTS)},
    "Pushshift dumps": {"RS_2020.ndjson": lines(SUBMISSIONS), "RC_2020.ndjson": lines(COMMENTS)},
    "Pushshift, one file": {"all.jsonl": lines(SUBMISSIONS + COMMENTS)},
    "Reddit, one table": {"all.csv": csv(COMMENTS + SUBMISSIONS)},
    "Reddit's API": {
        f"{post['id']}.json": [
            listing("t3", [post]),
            listing(
                "t1",
                [
                    *tree(post["id"], reddit),
                    {"id": "m", "parent_id": f"t3_{post['id']}", "children": ["x"]},
                ],
            ),
        ]
        for post in SUBMISSIONS
    },
    "X 1.1": {"tweets.jsonl": lines(V1)},
    "X 1.1 search": {"search.json": {"statuses": V1, "search_metadata": {"count": 5}}},
    "X 1.1 through pandas": {"tweets.csv": csv(V1)},
    "X 2 through pandas": {"tweets.csv": csv(V2)},
    "X 2 pages that overlap": {
        "pages.jsonl": lines([{"data": V2[:4]}, {"data": V2[3:]}, {"meta": {"result_count": 0}}])
    },
    "X 2 conversation search": {"page.json": {"data": V2[2:], "includes": {"tweets": V2[:4]}}},
    "X 2, two tables": {"tweets.jsonl": lines(V2[:2]), "replies.jsonl": lines(V2[2:])},
    "YouTube": {
        "videos.json": {"items": [{"id": i, "snippet": {"title": t}} for i, t in POSTS.items()]},
        "comments.json": {
            "kind": "youtube#commentThreadListResponse",
            "items": [
                youtube_thread(REPLIES[1], [youtube(REPLIES[0])]),
                youtube_thread(REPLIES[2], []),
            ],
        },
    },
    "YouTube through pandas": {
        "videos.csv": csv([{"video_id": i, "title": t} for i, t in POSTS.items()]),
        "comments.csv": csv([youtube(reply) for reply in REPLIES]),
    },
    "Facebook": {
        "feed.json": {
            "data": [
                {"id": i, "message": text}
                | {
                    "comments": {
                        "data": tree(
                            i,
                            lambda r, below: {
                                "id": r[0],
                                "message": r[3],
                                "comments": {"data": below},
                            },
                        )
                    }
                }
                for i, text in POSTS.items()
            ]
        }
    },
    "Bluesky": {
        "threads.jsonl": lines(
            {
                "thread": {
                    "post": {"uri": i, "record": {"text": text}},
                    "replies": tree(
                        i,
                        lambda r, below: {
                            "post": {"uri": r[0], "record": {"text": r[3]}},
                            "replies": below,
                        },
                    ),
                }
            }
            for i, text in POSTS.items()
        )
    },
    "two lists": {"dump.json": {"posts": SUBMISSIONS, "comments": COMMENTS}},
    "parents alone": {
        "posts.csv": csv(PLAIN),
        "replies.csv": csv(
            [{"id": r[0], "parent_id": r[2], "text": r[3], "time": r[4]} for r in REPLIES]
        ),
    },
    "threads with ids of their own": {
        "forum.csv": csv(
            [
                {"thread_id": f"T{i}", "post_id": i, "parent_id": 0, "text": t}
                for i, t in POSTS.items()
            ]
            + [
                {"thread_id": f"T{p}", "post_id": i, "parent_id": up, "text": t, "time": s}
                for i, p, up, t, s in REPLIES
            ]
        )
    },
    "the post on each comment's row": {
        "joined.csv": csv(
            [
                {
                    "post_id": p,
                    "post_text": POSTS[p],
                    "comment_id": i,
                    "parent_id": up,
                    "comment_text": t,
                    "comment_time": s,
                }
                for i, p, up, t, s in REPLIES
            ]
        )
    },
    "a folder for each post": {f"{post['id']}/post.json": {"text": post["text"]} for post in PLAIN}
    | {
        f"{post}/comments.json": tree(
            post, lambda r, below: {"id": r[0], "text": r[3], "replies": below}
        )
        for post in POSTS
    },
    "Mastodon": {"a.json": [row | {"account": {"id": 1}, "labels": []} for row in V1]},
    "a file for each post": {"posts.csv": csv(PLAIN)}
    | {
        f"more/{post}.json": [
            {"mid": i, "parent": up, "text": t, "date": s}
            for i, p, up, t, s in REPLIES
            if p == post
        ]
        for post in POSTS
    },
}


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_gives_the_same_threads_to_every_command(tmp_path, name):
    path = write(tmp_path / "export", EXPORTS[name])
    items = read_corpus(path).items
    assert threads(items) == threads(item for item, _ in stream_items(path)) == THREADS
    assert items[0].replies[1].parent == "21"
    gullible.data(path, export=tmp_path / "copy.jsonl")
    assert read_corpus(tmp_path / "copy.jsonl").items[0].replies == items[0].replies


@given(st.lists(st.integers(0, 30), max_size=12), st.randoms())
def test_any_tree_in_any_order_keeps_each_reply_with_its_post(choices, random):
    rows, post = [{"id": "a", "text": "a"}, {"id": "b", "text": "b"}], {"a": "a", "b": "b"}
    for n, choice in enumerate(choices):
        parent = rows[choice % len(rows)]["id"]
        rows.append({"id": f"r{n}", "text": f"r{n}", "in_reply_to": parent})
        post[f"r{n}"] = post[parent]
    random.shuffle(rows)
    found = {
        text: item.id for item in read_corpus(rows).items for text in (item.text, *item.comments)
    }
    assert found == post


def test_replies_are_found_however_late_the_first_is(tmp_path):
    rows = [{"id": n, "text": f"post {n}"} for n in range(1, 500)]
    path = write(tmp_path, {"a.jsonl": lines([*rows, {"id": 500, "text": "r", "parent_id": 1}])})
    assert next(stream_items(path))[0].comments == ("r",)


def test_labelled_tweets_that_answer_absent_ones_stay_items():
    rows = [{"id": n, "text": "t", "label": "fake", "in_reply_to": n * n} for n in range(2, 9)]
    found = read_corpus([{"id": 100, "text": "t", "label": "real"}, *rows])
    assert (len(found.items), found.kind) == (8, "article")


def test_comments_on_absent_posts_and_in_cycles_are_counted():
    lost = [{"id": a, "parent_id": b, "text": "?"} for a, b in ("xy", "yx", "zq")]
    found = read_corpus(SUBMISSIONS + COMMENTS + lost)
    assert threads(found.items) == THREADS
    assert any("not here, left out: 3" in line for line in found.notes)


def test_numbered_columns_and_nested_replies_with_no_ids():
    row = {"text": "t", "comment_10": "c", "comment_2": "b", "Comment 1": "a", "comment_3": None}
    assert read_corpus([row]).items[0].comments == ("a", "b", "c")
    row = {"text": "t", "why_1": "it is not so"}
    assert read_corpus([row]).unread == {"columns of text": ["why_1"]}
    assert read_corpus([row], ReadOptions(columns={"comments": "why"})).kind == "thread"
    nested = {"text": "t", "comments": [{"text": "top", "replies": [{"text": "below"}]}]}
    top, below = read_corpus([nested]).items[0].replies
    assert (top.parent, below.parent) == (None, top.extra["id"])


def test_ids_that_restart_keep_their_own_comments(tmp_path):
    files = {f"{part}.csv": f"id,text\n1,{part}\n" for part in ("train", "test")}
    own = {f"{p}_comments.csv": f"post_id,text\n1,on {p}\n" for p in ("train", "test")}
    found = read_corpus(write(tmp_path / "a", files | own))
    assert threads(found.items) == [
        ("1", "test", ("on test",)),
        ("train/1", "train", ("on train",)),
    ]
    with pytest.raises(GullibleError, match="could be on either"):
        read_corpus(write(tmp_path / "b", files | {"comments.csv": "post_id,text\n1,hm\n"}))


def test_ids_may_restart_among_replies_and_be_shared_by_posts_and_comments(tmp_path):
    files = {
        "test.csv": "id,parent_id,text\n1,,a\n2,1,b\n3,2,c\n",
        "train.csv": "id,parent_id,text\n2,,d\n1,2,e\n",
    }
    assert threads(read_corpus(write(tmp_path, files)).items) == [
        ("1", "a", ("b", "c")),
        ("2", "d", ("e",)),
    ]
    rows = [
        {"post_id": 1, "comment_id": None, "text": "a"},
        {"post_id": 1, "comment_id": 1, "text": "b"},
    ]
    assert threads(read_corpus(rows).items) == [("1", "a", ("b",))]


def test_parents_that_pandas_saved_as_floats(tmp_path):
    rows = [{"id": 552784600502915072, "text": "a"}, {"id": 552785249420447745, "text": "b"}]
    rows[1]["in_reply_to"] = rows[0]["id"]
    assert read_corpus(write(tmp_path, {"a.csv": csv(rows)})).items[0].comments == ("b",)


def test_an_accounts_replies_to_itself_are_its_posts():
    rows = [{"account": "u", "id": n, "in_reply_to": n - 1, "text": f"p{n}"} for n in (1, 2)]
    assert threads(read_corpus(rows).items) == [("u", "", ("p1", "p2"))]


def test_a_corrected_label_is_written_into_a_table_of_posts_and_replies(tmp_path):
    path = (
        write(tmp_path, EXPORTS["Reddit, one table"] | {"sheet.csv": "id,corrected\n12,fake\n"})
        / "all.csv"
    )
    gullible.labels(path, tmp_path / "new.csv", apply=tmp_path / "sheet.csv")
    assert (tmp_path / "new.csv").read_text() == path.read_text().replace("real", "fake")


def test_repeats_and_conflicts_are_counted_and_every_command_agrees():
    rows = [*PLAIN, PLAIN[0], PLAIN[1] | {"label": "fake"}, PLAIN[0] | {"text": "Edited"}]
    found = gullible.data(rows)
    items = [(item.id, item.label) for item in found.corpus.items]
    assert items == [("11", "fake"), ("12", None), ("11#2", "fake")]
    assert [list(f.ids) for f in found.findings if f.kind == "conflict"] == [["12"]]
    scored = gullible.predict(rows, model=lambda items: [0] * len(items)).rows
    assert [row["id"] for row in scored] == ["11", "12", "11#2"]


def test_comments_before_their_post_are_a_finding():
    times = ["2020-01-02", "2020-01-02 09:00", "2020-01-02 11:00", "2019-01-01"]
    row = {
        "text": "t",
        "time": "2020-01-02 10:00",
        "comments": [{"text": t, "time": t} for t in times],
    }
    (finding,) = gullible.data([row]).findings
    assert finding.message.startswith("2 comments are dated before their post")


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["NewsFakeCOVID-19", "NewsRealCOVID-19"], [("fake", None), ("real", None)]),
        (["FakeNewsContent/a", "RealNewsContent/a"], [("fake", None), ("real", None)]),
        (["fake_news/non-rumor", "fake_news/rumor"], [("real", None), ("fake", None)]),
        (
            ["data/test-00000-of-00001", "data/train-00000-of-00001"],
            [(None, "test"), (None, "train")],
        ),
        (["split=test/label=real/0", "split=test/label=real/1"], [("real", "test")] * 2),
        (["fakenews_dev", "fakenews_test"], [(None, "train"), (None, "test")]),
        (["latest", "real_world_sample"], [(None, None)] * 2),
    ],
)
def test_labels_and_splits_from_names(tmp_path, names, expected):
    folder = write(tmp_path, {f"{name}.csv": f"text\n{name}\n" for name in names})
    assert [(item.label, item.split) for item in read_corpus(folder).items] == expected


def test_labels_in_a_table_of_their_own_but_never_a_sample_submission(tmp_path):
    files = {"posts.csv": "id,text\n1,a\n2,b\n", "submission.csv": "id,label\n1,real\n2,real\n"}
    assert not read_corpus(write(tmp_path, files)).labelled
    found = read_corpus(write(tmp_path, files | {"labels.csv": "id,is_fake\n2,0\n1,1\n"}))
    assert [item.label for item in found.items] == ["fake", "real"]


def test_what_was_not_read_is_said(tmp_path, capsys):
    with pd.ExcelWriter(tmp_path / "posts.xlsx") as book:
        codes = {"column": ["id", "text"], "meaning": ["Its own number", "All its words"]}
        pd.DataFrame(codes).to_excel(book, sheet_name="Codebook", index=False)
        pd.DataFrame(PLAIN).assign(likes=1).to_excel(book, sheet_name="Data", index=False)
    write(tmp_path, {"posts_replies.csv": "news_id,reply_id\n11,5\n", "README.md": "#"})
    found = gullible.data(tmp_path)
    assert found.unread == {
        "sheets": ["posts/Codebook"],
        "columns": ["likes"],
        "files": ["README.md", "posts_replies.csv"],
    }
    assert all(word in repr(found) for word in ("Codebook", "likes", "README.md", POSTS["11"]))
    show_progress()
    try:
        gullible.predict(tmp_path, model=lambda items: [0] * len(items))
    finally:
        show_progress(False)
    assert "Not read: sheets `posts/Codebook`; " in capsys.readouterr().err


ORDERED = sorted(REPLIES)
ADVICE = {
    "--column text=": (
        {
            "posts.csv": csv([{"id": i, "story": t} for i, t in POSTS.items()]),
            "comments.csv": csv(COMMENTS),
        },
        {"columns": {"text": "story"}},
    ),
    "--column thread=id": (
        {"a.csv": csv([{"id": i, "text": t} for i, post, own in THREADS for t in (post, *own)])},
        {"columns": {"thread": "id"}},
    ),
    "--column thread=NAME": (
        {
            "posts.csv": csv(PLAIN),
            "comments.csv": csv(
                [{"id": n + 11, "doc_ref": r[1], "text": r[3]} for n, r in enumerate(ORDERED)]
            ),
        },
        {"columns": {"thread": "doc_ref"}},
    ),
    "--column comment=words": (
        {
            "posts.csv": csv(PLAIN),
            "comments.csv": csv([{"post_id": r[1], "words": r[3]} for r in ORDERED]),
        },
        {"columns": {"comment": "words"}},
    ),
    "--dates day-first": (
        {
            "posts.csv": csv(PLAIN),
            "comments.csv": csv(
                [
                    {"post_id": r[1], "text": r[3], "date": f"0{n + 1}/0{5 - n}/2020"}
                    for n, r in enumerate(ORDERED)
                ][::-1]
            ),
        },
        {"dates": "month-first"},
    ),
    "--fake-label": (
        {
            "a.jsonl": lines(
                {"id": i, "text": t, "comments": c, "label": int(i) % 2} for i, t, c in THREADS
            )
        },
        {"fake_label": "1"},
    ),
    "--column split=": (
        {
            "a.jsonl": lines(
                {"id": i, "text": t, "comments": c, "split": "A"} for i, t, c in THREADS
            )
        },
        {"columns": {"split": ""}},
    ),
}


@pytest.mark.parametrize("advice", ADVICE)
def test_following_the_advice_in_an_error_gives_the_right_read(tmp_path, advice):
    files, options = ADVICE[advice]
    with pytest.raises(GullibleError, match=advice):
        read_corpus(path := write(tmp_path, files))
    assert threads(read_corpus(path, ReadOptions(**options)).items) == THREADS


def test_the_other_advice_for_an_id_on_many_rows():
    rows = [{"id": "u", "text": text} for text in "abc"]
    with pytest.raises(GullibleError, match=r"--column account=id.*--column id=$"):
        read_corpus(rows)
    assert threads(read_corpus(rows, ReadOptions(columns={"account": "id"})).items) == [
        ("u", "", tuple("abc"))
    ]
    assert len(read_corpus(rows, ReadOptions(columns={"id": ""})).items) == 3


def test_accounts_with_a_column_of_prose_need_to_be_named_as_such():
    rows = [{"id": "u", "bio": "I like long walks", "comments": ["a"]}]
    with pytest.raises(GullibleError, match="--column text= if these are accounts"):
        read_corpus(rows)
    assert read_corpus(rows, ReadOptions(columns={"text": ""})).kind == "account"


def test_an_unknown_folder_is_refused_with_what_is_in_it(tmp_path):
    other = csv([{"doc": r[1], "message": r[3], "by": "u"} for r in ORDERED])
    write(tmp_path, {"posts.csv": csv(PLAIN), "other.csv": other})
    with pytest.raises(GullibleError, match=r"--comments-table. Found: other.csv, posts.csv"):
        read_corpus(tmp_path)
    options = ReadOptions(comments_table=tmp_path / "other.csv", columns={"thread": "doc"})
    assert threads(read_corpus(tmp_path / "posts.csv", options).items) == THREADS


def test_a_stream_does_not_hold_its_rows(tmp_path):
    rows = ({"id": n, "text": "word " * 2000, "conversation_id": n} for n in range(2000))
    path = write(tmp_path, {"a.jsonl": lines(rows)})
    next(stream_items(path))  # imports
    tracemalloc.start()
    assert sum(1 for _ in stream_items(path)) == 2000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 3


def test_links_can_be_ignored():
    assert len(read_corpus(V2, ReadOptions(columns={"thread": "", "parent": ""})).items) == 5


def test_a_name_is_no_label_for_a_lone_file_nor_over_a_column(tmp_path):
    found = read_corpus(write(tmp_path / "a", {"NewsFake.csv": "text\na\n"}))
    assert not found.labelled and "only beside one of the other class" in found.notes[-1]
    files = {"fake.csv": "text,Label\na,real\n", "real.csv": "text\nb\n"}
    assert [i.label for i in read_corpus(write(tmp_path / "b", files)).items] == ["real", "real"]


def test_a_table_of_labels_fills_a_blank_column(tmp_path):
    files = {"posts.csv": "id,text,label\n1,a,\n2,b,real\n", "labels.csv": "id,label\n1,fake\n"}
    assert [i.label for i in read_corpus(write(tmp_path, files)).items] == ["fake", "real"]


def test_labels_from_another_sheet_are_corrected_in_a_converted_copy(tmp_path):
    with pd.ExcelWriter(book := tmp_path / "a.xlsx") as writer:
        for name, column in (("posts", "text"), ("labels", "label")):
            pd.DataFrame(PLAIN)[["id", column]].to_excel(writer, sheet_name=name, index=False)
    sheet = write(tmp_path, {"sheet.csv": "id,corrected\n11,real\n"})
    with pytest.raises(GullibleError, match=r"converted only to \.jsonl"):
        gullible.labels(book, tmp_path / "b.xlsx", apply=sheet)
    gullible.labels(book, tmp_path / "b.jsonl", apply=sheet)
    assert [i.label for i in read_corpus(tmp_path / "b.jsonl").items] == ["real", "real"]


def test_a_reply_never_carries_the_column_of_labels():
    rows = [{"id": n, "parent_id": n - 1, "text": "t", "rating": "fake"} for n in (1, 2)]
    assert read_corpus(rows).items[0].replies[0].extra == {"id": 2}


@pytest.mark.parametrize("field", ["thread", "parent", "comment"])
def test_a_misspelt_column_of_replies_is_an_error(tmp_path, field):
    path = write(tmp_path, EXPORTS["PRAW tables"])
    with pytest.raises(GullibleError, match="No table has a column 'bdy'"):
        read_corpus(path, ReadOptions(columns={field: "bdy"}))


def test_an_empty_table_of_comments_adds_none(tmp_path):
    write(tmp_path, {"posts.csv": csv(PLAIN), "c.csv": "post_id,text\n"})
    options = ReadOptions(comments_table=tmp_path / "c.csv")
    assert read_corpus(tmp_path / "posts.csv", options).kind == "article"
