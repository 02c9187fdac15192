import gzip
import hashlib
import io
import json
import os
import shutil
import tarfile
import zipfile
from collections import Counter
from compression import zstd
from pathlib import Path

import pytest

import gullible
from gullible import GullibleError, Item, ReadOptions
from gullible.corpus import limits
from gullible.corpus.read import read_corpus
from gullible.corpus.readers import pheme
from gullible.corpus.writers.pan_verdicts import write_verdicts


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def tweet(number, text, second):
    return json.dumps(
        {"id": number, "text": text, "created_at": f"Wed Jan 07 11:11:{second:02} +0000 2015"}
    )


def pheme_files(event="storm-all-rnr-threads", source="source-tweets"):
    return {
        f"{event}/rumours/1/{source}/1.json": tweet(1, "claim", 0),
        f"{event}/rumours/1/{source}/._1.json": b"\0\5\x16",
        f"{event}/rumours/1/reactions/1.json": tweet(1, "claim", 0),
        f"{event}/rumours/1/reactions/2.json": tweet(2, "late", 9),
        f"{event}/rumours/1/reactions/3.json": tweet(3, "early", 5),
        f"{event}/non-rumours/4/{source}/4.json": tweet(4, "news", 0),
        ".DS_Store": b"\0",
    }


def summary(corpus):
    return [(item.id, item.label, item.event, item.comments) for item in corpus.items]


PHEME = [("4", "real", "storm", ()), ("1", "fake", "storm", ("early", "late"))]


@pytest.mark.parametrize("layout", [(), ("storm", "source-tweet")])
def test_both_pheme_layouts_as_folders_and_archives(tmp_path, layout):
    folder = write(tmp_path / "release", pheme_files(*layout))
    archives = [
        shutil.make_archive(tmp_path / "release", kind, folder) for kind in ("gztar", "zip")
    ]
    for source in (folder, next(folder.glob("storm*")), *archives):
        assert summary(read_corpus(source)) == PHEME


def test_pheme_is_downloaded_once_and_a_bad_download_is_not_kept(tmp_path, monkeypatch, serve):
    content = Path(
        shutil.make_archive(tmp_path / "a", "gztar", write(tmp_path / "a", pheme_files()))
    ).read_bytes()
    answers = [content, b"<html>Please sign in</html>"]
    monkeypatch.setenv("GULLIBLE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(pheme, "URL", serve(lambda *_: (200, {}, answers.pop())))
    monkeypatch.setattr(pheme, "CHECKSUM", hashlib.md5(content).hexdigest())
    with pytest.raises(GullibleError, match="could not be downloaded"):
        read_corpus("pheme")
    assert not list((tmp_path / "cache/data").iterdir())
    assert summary(read_corpus("pheme")) == summary(read_corpus("pheme")) == PHEME


def test_class_folders_and_fakenewsnet(tmp_path):
    folder = write(
        tmp_path / "a",
        {
            "Fake/1.txt": "It\u2019s the mayor\u2019s “story” today".encode("cp1252"),
            "Fake_titles/1.txt": "Title",
            "Real/1.txt": "b",
        },
    )
    assert read_corpus(folder).items[0] == Item(
        "Fake/1", "It\u2019s the mayor\u2019s “story” today", "Title", label="fake"
    )
    files = {
        "s/fake/x/news content.json": '{"title": "t", "text": "a"}',
        "s/real/y/news content.json": "{}",
    }
    found = read_corpus(
        write(tmp_path / "b", files | {"s/fake/x/replies/1.json": '{"replies": [{"text": "r"}]}'})
    )
    assert found.items == [Item("x", "a", "t", ("r",), "fake"), Item("y", label="real")]


def test_fakenewsnets_replies_at_any_depth_and_a_story_in_both_classes(tmp_path):
    inner = {"id": 8, "text": "inner", "created_at": 1500000001}
    outer = {"id": 7, "text": "outer", "created_at": 1500000000}
    outer["engagement"] = {"tweet_replies": [None, inner], "tweet_retweets": [{"text": "RT"}]}
    story = '{"text": "same", "publish_date": -62106825600.0}'
    files = {
        "fake/x/news content.json": '{"text": "a"}',
        "fake/x/replies.json": json.dumps({"5": [outer], "6": []}),
    }
    files |= {f"{label}/y/news content.json": story for label in ("fake", "real")}
    found = read_corpus(write(tmp_path, files))
    assert [(r.text, r.parent) for r in found.items[0].replies] == [("outer", "5"), ("inner", "7")]
    assert (found.items[1], found.conflicts) == (Item("y", "same"), ["y"])


def test_side_folders_are_not_classes_and_unknown_folders_are_not_guessed(tmp_path):
    files = {f"{name}/1.txt": name for name in ("fake", "true", "fake-pos", "true-meta-data")}
    found = read_corpus(write(tmp_path / "a", files))
    assert [(item.text, item.label) for item in found.items] == [("fake", "fake"), ("true", "real")]
    assert found.unread == {"files": ["fake-pos/1.txt", "true-meta-data/1.txt"]}
    folder = write(tmp_path / "b", {"bait/1.txt": "a", "news/1.txt": "b"})
    with pytest.raises(
        GullibleError, match=r"unknown. Found: bait/1.txt, news/1.txt.*--fake-label"
    ):
        read_corpus(folder)
    assert [i.label for i in read_corpus(folder, ReadOptions("bait")).items] == ["fake", "real"]


def test_twitter15(tmp_path):
    classes = ["false", "true", "non-rumor", "unverified"]
    files = {f"tree/{n}.txt": f"['ROOT', 'ROOT', '0.0']->['9', '{n}', '0.0']" for n in range(4)}
    files["label.txt"] = "".join(f"{label}:{n}\r\n" for n, label in enumerate(classes))
    files["source_tweets.txt"] = "".join(f'{n}\t"claim {n}: URL\n' for n in range(4))
    with pytest.raises(GullibleError, match=r"(?s)false: .*--fake-label") as error:
        read_corpus(write(tmp_path, files))
    assert "tree" not in str(error.value)
    items = read_corpus(tmp_path, ReadOptions("false")).items
    assert [item.label for item in items] == ["fake", "real", "real", None]
    assert items[0] == Item("0", '"claim 0: URL', label="fake")


def test_weibo_ced(tmp_path):
    reposts = [
        {"kids": [], "parent": "a", "text": "假的", "mid": "b", "date": "2013-02-01 10:00:00"},
        {"kids": ["b"], "parent": "", "text": "真的吗", "mid": "a", "date": "2013-02-01 09:00:00"},
        {"kids": [], "parent": "", "text": "", "mid": "c", "date": "2013-02-01 11:00:00"},
    ]
    post = json.dumps({"text": "大桥封闭", "comments": 55, "time": 1359676800})
    files = {f"original-microblog/{name}.json": post for name in ("1_a_1", "2_b_2")}
    files |= {"rumor-repost/1_a_1.json": json.dumps(reposts), "non-rumor-repost/2_b_2.json": "[]"}
    found = read_corpus(write(tmp_path, files))
    assert summary(found) == [
        ("1_a_1", "fake", None, ("真的吗", "假的")),
        ("2_b_2", "real", None, ()),
    ]
    assert (found.items[0].replies[0].time - found.items[0].time).total_seconds() == 3600


def test_rumoureval_from_twitter_and_reddit(tmp_path):
    post = {"kind": "t3", "data": {"id": "x", "title": "Is it so?", "selftext": ""}}
    reply = {"kind": "t1", "data": {"id": "y", "body": "no", "parent_id": "t3_x", "replies": ""}}
    files = {
        "twitter-english/storm/1/source-tweet/1.json": tweet(1, "claim", 0),
        "twitter-english/storm/1/replies/2.json": tweet(2, "really", 5),
        "twitter-english/storm/1/structure.json": '{"1": {"2": []}}',
        "reddit-dev-data/x/source-tweet/x.json": json.dumps({"data": {"children": [post]}}),
        "reddit-dev-data/x/replies/y.json": json.dumps(reply),
        "reddit-dev-data/x/replies/z.json": '{"kind": "more", "data": {"id": "z", "children": ["q"]}}',
        "train-key.json": '{"subtaskaenglish": {"2": "query"}, "subtaskbenglish": {"1": "false"}}',
        "final-eval-key.json": '{"subtaskaenglish": {}, "subtaskbenglish": {"x": "true"}}',
    }
    found = read_corpus(write(tmp_path, files))
    assert summary(found) == [("x", "real", None, ("no",)), ("1", "fake", "storm", ("really",))]
    assert [item.split for item in found.items] == ["test", "train"]
    assert summary(read_corpus(tmp_path / "twitter-english")) == [("1", None, "storm", ("really",))]


def test_liar(tmp_path):
    row = '{}.json\t{}\tSays "it is shut\ttaxes' + "\t" * 10 + "tweet\n"
    files = {
        "train.tsv": row.format(1, "false") + row.format(2, "true"),
        "test.tsv": row.format(3, "true"),
    }
    items = read_corpus(write(tmp_path, files), ReadOptions("false")).items
    assert items[:2] == [
        Item("3.json", 'Says "it is shut', label="real", split="test"),
        Item("1.json", 'Says "it is shut', label="fake", split="train"),
    ]


def author(post="a &amp; b"):
    return (
        f'<author lang="en"><documents><document><![CDATA[{post}]]></document></documents></author>'
    )


PAN = {"en/u.xml": author(), "en/v.xml": author("c"), "en/truth.txt": "u:::1\r\nv:::0\r\n"}


def test_pan_with_truth_inside_beside_or_absent(tmp_path):
    expected = Item("u", comments=("a &amp; b",), label="fake", lang="en")
    both = write(tmp_path, PAN | {"es/w.xml": author().replace('"en"', '"es"')})
    assert read_corpus(both, ReadOptions(lang="en")).items[0] == expected
    assert [item.label for item in read_corpus(both / "es").items] == [None]
    (both / "en/truth.txt").rename(both / "en.txt")
    assert read_corpus(both / "en").items[0] == read_corpus(both).items[0] == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"en/v.xml": "<author><documents>"}, "v.xml is not well-formed"),
        ({"en/truth.txt": "u:::1\nv:::0\nw:::1"}, "truth.txt, line 3: there is no file w.xml"),
        ({"en/truth.txt": "u:::1"}, "v.xml has no line in"),
        (
            {"en/v.xml": '<!DOCTYPE a [<!ENTITY b "c">]><author>&b;</author>'},
            "v.xml declares a DTD or entities",
        ),
    ],
)
def test_broken_pan_names_the_file(tmp_path, change, message):
    with pytest.raises(GullibleError, match=message):
        read_corpus(write(tmp_path, PAN | change))


@pytest.mark.parametrize(
    ("name", "lang"), [("../x", "en"), ("/x", "en"), ("x", ".."), ('x" a="', "en")]
)
def test_an_account_cannot_steer_an_output_path(tmp_path, name, lang):
    with pytest.raises(GullibleError, match="cannot name a file"):
        write_verdicts(
            tmp_path / "out",
            [(Item("fine", lang="en"), True), (Item(name, lang=lang), True)],
            None,
            True,
            [],
        )
    assert not list(tmp_path.iterdir())


def test_verdicts_never_replace_the_accounts_themselves(tmp_path):
    with pytest.raises(GullibleError, match="is an input"):
        write_verdicts(write(tmp_path, PAN), [(Item("u", lang="en"), True)], None, True, [tmp_path])


def test_a_zstandard_file_may_have_a_long_window_and_is_refused_if_damaged(tmp_path):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    packed = packer.compress(b'{"text": "The bridge is closed"}\n') + packer.flush()
    (tmp_path / "posts.jsonl.zst").write_bytes(packed)
    assert read_corpus(tmp_path).items[0].text == "The bridge is closed"
    (tmp_path / "posts.jsonl.zst").write_bytes(packed[1:])
    with pytest.raises(GullibleError, match="cannot be read"):
        read_corpus(tmp_path)


def test_archives_that_escape_or_balloon_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION", 1000)
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.addfile(tarfile.TarInfo("../a.csv"), io.BytesIO())
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", "text\n" + "a" * 10**6)
    shutil.copy(tmp_path / "a.zip", tmp_path / "a.xlsx")
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(b"\n" * 10**6))
    for name, message in {
        "a.tar": "leaves the archive",
        "a.zip": "unpacked",
        "a.xlsx": "unpacked",
        "a.jsonl.gz": "unpacked",
    }.items():
        with pytest.raises(GullibleError, match=message):
            read_corpus(tmp_path / name)


@pytest.mark.parametrize(
    "row",
    [
        {"text": "a" * (limits.TEXT_CHARACTERS + 1)},
        {"comments": ["a"] * (limits.COMMENTS + 1)},
        {"comments": ["a" * (limits.COMMENT_CHARACTERS + 1)]},
    ],
)
def test_items_past_a_limit_are_refused(row):
    with pytest.raises(GullibleError, match="row 1: more than the limit"):
        read_corpus([row])


DATA = Path(os.environ.get("GULLIBLE_DATA", "data")).resolve()


@pytest.mark.skipif(not DATA.exists(), reason="GULLIBLE_DATA does not name the public corpora")
@pytest.mark.parametrize(
    ("name", "fake_label", "fake", "real", "neither"),
    [
        ("pheme.jsonl.gz", None, 2402, 4023, 0),
        ("pan20-train.tar.gz", None, 300, 300, 0),
        ("samples/spanish-train.xlsx", None, 338, 338, 0),
        ("samples/spanish-test.xlsx", "false", 286, 286, 0),
        ("samples/liar-test.tsv.gz", "pants-fire,false", 342, 211, 730),
        ("samples/rumoureval.csv.gz", None, 138, 185, 123),
        ("samples/horne2017.tar.gz", None, 123, 128, 75),
        ("samples/fakenewsnet.tar.gz", None, 60, 60, 0),
    ],
)
def test_public_corpora_read_to_their_published_counts(name, fake_label, fake, real, neither):
    found = gullible.data(DATA / name, read=ReadOptions(fake_label)).corpus
    assert Counter(item.label for item in found.items) == Counter(
        {"fake": fake, "real": real, None: neither}
    )
