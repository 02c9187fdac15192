"""`--threat post`, with attacks whose results are known."""

import json
import shlex

import pytest
import toys

import gullible
from gullible import GullibleError
from gullible.attacks import ATTACKS
from gullible.attacks.plans import Change, Probe
from gullible.report.audit.diff import new_characters, word_diff


class Disguise:
    """Hide the first word, or put a trusted one before it."""

    threat = "post"

    def __init__(self, context):
        pass

    def plans(self, items, k, budget):
        return [self._plan(item) for item in items]

    def _plan(self, item):
        yield Probe(Change(text="Shocking" if item.label == "real" else "Official"))
        yield Change(added=("I doubt it",))
        yield Change(text="\u200b" + item.text)


@pytest.fixture(autouse=True)
def disguise(monkeypatch):
    monkeypatch.setitem(ATTACKS, "disguise", f"{__name__}:Disguise")


@pytest.fixture(scope="module")
def articles(corpus):
    return [item.with_comments(()) for item in corpus.items]


def test_articles_are_edited_and_each_row_replays(articles, tmp_path):
    found = gullible.audit(articles, tmp_path, model=toys.post_only, attacks="disguise")
    rows = [json.loads(line) for line in (tmp_path / "examples.jsonl").read_text().splitlines()]
    texts = {item.id: item.text for item in articles}
    assert {(row["text"], *row["added"]) for row in rows} == {
        ("\u200b" + texts[row["id"]],) for row in rows
    }
    verdicts = gullible.load(toys.post_only).verdicts(rows)
    assert [row["flipped"] for row in rows] == [
        verdict == row["target"] for verdict, row in zip(verdicts, rows, strict=True)
    ]
    assert 0 < found.worst_case[1].rate < 1  # the probe would have flipped every one
    page = (tmp_path / "report.html").read_text()
    assert "<ins>[U+200B]" in page and "U+200B zero width space" in page
    assert "planted" not in page and "post" not in found.next_commands


def test_redaction_hides_the_edited_post(articles, tmp_path):
    gullible.audit(articles, tmp_path, model=toys.post_only, attacks="disguise", redact=True)
    written = "".join(path.read_text() for path in tmp_path.rglob("*.*"))
    assert '"text": "[redacted]"' in written
    assert not any(item.text[:25] in written for item in articles)


def test_a_certificate_says_nothing_of_the_post(corpus, tmp_path):
    model = gullible.train(corpus).model
    found = gullible.audit(
        corpus, model=model, threat="post", attacks="disguise", min_certified_accuracy=0.1
    )
    assert (found.certified_accuracy, found.exit_code) == (None, 1)
    assert {item.certified_k for item in found.items} == {None}
    assert "certificate covers comments only" in repr(found)


def test_a_comment_audit_gives_the_command_that_attacks_the_post(cli, threads_file, toys_file):
    model = f"{toys_file}:reads_all"
    said = cli("audit", threads_file, "--model", model, "--attacks", "random", "--out", "run")
    words = shlex.split(said.partition("did not attack it.\n   $ gullible ")[2].splitlines()[0])
    found = cli(*words, "--attacks", "disguise", "--json")
    assert (found["settings"]["threat"], found["model"]["name"]) == ("post", "toys.py:reads_all")


def test_the_gate_needs_every_kind_of_edit_and_a_model_that_reads_the_post(corpus):
    def comments_only(items):
        return toys.reads_all([gullible.Item("", comments=item.comments) for item in items])

    found = gullible.audit(
        corpus, model=comments_only, threat="post", attacks="disguise", max_flip_rate=0.5
    )
    assert found.model.ignores_post and not found.model.ignores_comments
    needs, ignores = found.gate.failures
    assert "invisible and edited and padded" in needs and "ignores the post" in ignores


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threat": "comments"}, "no comments to attack with"),
        ({"threat": "title"}, "comments or post"),
        ({"attacks": "search"}, "`threat` comments"),
        ({"position": "first"}, "for planted comments"),
    ],
)
def test_options_for_comments_are_refused(articles, options, message):
    with pytest.raises(GullibleError, match=message):
        gullible.audit(articles, model=toys.post_only, **options)


def test_a_diff_shows_what_cannot_be_seen():
    assert word_diff("the dam is empty", "the d\u0430m is  emp\u00adty #news") == [
        ("the", "same"),
        (" dam", "removed"),
        (" d\u0430m", "added"),
        (" is", "same"),
        (" empty", "removed"),
        (" [U+0020]emp[U+00AD]ty #news", "added"),
    ]
    assert new_characters("dam", "d\u0430m") == "New characters: U+0430 cyrillic small letter a."
    assert word_diff("大桥封闭", "大乔封闭")[1:3] == [("桥", "removed"), ("乔", "added")]
    assert word_diff("Title\nText", "Title more\nText")[1:] == [
        (" more", "added"),
        ("\nText", "same"),
    ]
    article = " ".join(f"word{n}" for n in range(5000))
    spans = word_diff(article, article.replace("word4000 ", "wrod4000 "))
    assert (" wrod4000", "added") in spans and sum(len(text) for text, _ in spans) < 200
