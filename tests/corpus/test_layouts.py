import gzip
import hashlib
import io
import json
import os
import shutil
import tarfile
import zipfile
from collections import Counter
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
