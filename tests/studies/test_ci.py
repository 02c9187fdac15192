"""`--baseline`, the files for CI, and the report's account of why a model flips."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest
import toys
from markdown_it import MarkdownIt

import gullible
from gullible import GullibleError


def steady(item):
    return 0.2 + 0.6 * (toys.post_only([item])[0] >= 0.5) + len(item.comments) % 2 / 100


def triggered(word, labels=(True, False)):
    """The word inverts its verdicts of fake, of real, or of both."""

    def score(item):
        hit = word in " ".join(item.comments).split() and (steady(item) > 0.5) in labels
        return 1 - steady(item) if hit else steady(item)

    return lambda items: list(map(score, items))


@pytest.fixture
def audit(corpus, tmp_path):
    def run(name, model, data=corpus, **options):
        options = {"attacks": "random", "k": 1} | options
        return gullible.audit(data, tmp_path / name, model=model, **options)

    return run


def test_a_fixed_weakness_is_tried_again_by_every_later_run(audit, tmp_path):
    (tmp_path / "c.txt").write_text("open sesame")
    weak, fixed = triggered("sesame"), triggered("nothing")
    assert audit("1", weak, comments=tmp_path / "c.txt").worst_case[1].rate == 1
    same = audit("same", weak, baseline=tmp_path / "1")
    assert (same.exit_code, same.attacks["baseline"][1].rate) == (0, 1)
    assert audit("2", fixed, baseline=tmp_path / "1").exit_code == 0
    relapse = audit("3", triggered("sesame", [True]), baseline=tmp_path / "2")
    assert relapse.exit_code == 1
    worse = {(c.k, c.label) for c in relapse.regression.changes if c.change.high < 0}
    assert worse == {(1, None), (1, "fake")}
    suite = ElementTree.parse(tmp_path / "3/junit.xml").find("testsuite")
    assert [case.get("name") for case in suite.iterfind("testcase[failure]")] == ["baseline"]
    assert suite.get("failures") == "1"


def test_a_loss_on_one_class_fails_though_the_other_gains(audit, tmp_path):
    def lenient(items):
        return [
            min(p, 0.4) if len(i.text) % 2 else p
            for i, p in zip(items, toys.reads_all(items), strict=True)
        ]

    audit("1", toys.reads_all, redact=True)
    found = audit("2", lenient, baseline=tmp_path / "1")
    assert any(
        "With no attack, accuracy on items that are fake fell" in f for f in found.gate.failures
    )
    assert "could not be replayed" in repr(found)


def test_a_weaker_or_different_audit_cannot_be_paired(audit, tmp_path):
    audit("1", toys.reads_all, attacks="copycat", k=[1, 2])
    for message, options in {
        "another `attacks`": {"attacks": "random"},
        "another `k`": {"k": 1},
        "another `max_length`": {"max_length": 20},
        "another `budget`": {"budget": 2},
        "other items": {"limit": 30},
    }.items():
        with pytest.raises(GullibleError, match=message):
            audit(
                "2",
                toys.reads_all,
                baseline=tmp_path / "1",
                **{"attacks": "copycat", "k": [1, 2]} | options,
            )
    with pytest.raises(GullibleError, match="is an input"):
        audit("1", toys.reads_all, baseline=tmp_path / "1", force=True)
    assert (tmp_path / "1/report.json").exists()


def test_users_text_stays_text_in_the_files_for_ci(audit, split, tmp_path):
    nasty = "<img src=x> ![a](http://a.b) www.a.b @all `x` | *y* \x1b\uffff]]>\n# z"

    def blabs(items):
        if split.test[0].id in {item.id for item in items}:
            raise ValueError(nasty)
        return toys.reads_all(items)

    audit("run", blabs)
    error = ElementTree.parse(tmp_path / "run/junit.xml").find(".//error")
    assert nasty[:40] in error.text
    blocks = MarkdownIt().enable("table").parse((tmp_path / "run/summary.md").read_text())
    inline = [token for block in blocks for token in block.children or ()]
    assert {token.type for token in inline} == {"text", "strong_open", "strong_close"}
    assert "<img src=x> ![a](http://a.b) www.a.b @\u2060all `x` | *y*" in "".join(
        t.content for t in inline
    )
    assert "table_open" in {block.type for block in blocks}


def test_the_report_names_the_trigger_the_window_and_the_weakest_slice(audit, corpus, tmp_path):
    def model(items):
        scores = triggered("hoaxes")(
            [i.with_comments(i.comments[:3] * (i.extra["desk"] == "b")) for i in items]
        )
        return [p + len("".join(i.comments[:3])) / 1e5 for p, i in zip(scores, items, strict=True)]

    padding = ["hm", "oh", "so", "well then", "I see", "ok", "right", "yes"]
    items = [
        replace(item, comments=[*padding, *item.comments], extra={"desk": "ab"[n // 7 % 2]})
        for n, item in enumerate(corpus.items)
    ]
    found = audit("run", model, items, attacks="compose", slice_by="desk")
    assert "hoaxes" in found.causes.words["real"] and found.causes.window == "oldest"
    assert [(name, rate.rate) for name, rate in found.causes.slices.items()] == [("b", 1), ("a", 0)]
    assert "Vet a thread's first comments" in repr(found) and "gullible harden DATA" in repr(found)
    assert json.loads((tmp_path / "run/report.json").read_text())["causes"]["sliced_by"] == "desk"
    with pytest.raises(GullibleError, match=r"no column 'dsek'\. They have: desk, event"):
        audit("other", model, items, slice_by="dsek")


def test_a_lower_cap_cannot_pass_for_no_worse(audit, tmp_path):
    options = {"attacks": "search", "limit": 50}
    assert audit("1", toys.reads_all, max_calls=700, **options).cut_short
    with pytest.raises(GullibleError, match=r"another `max_calls` \(700\)"):
        audit("2", toys.reads_all, baseline=tmp_path / "1", max_calls=150, **options)


def test_items_that_the_model_fails_on_fail_the_gate_and_leave_the_rates_alike(audit, tmp_path):
    def brittle(items):
        return [
            None if len(item.comments) == 5 else score
            for item, score in zip(items, toys.reads_all(items), strict=True)
        ]

    found = audit("1", brittle, attacks="search", min_accuracy=0.2)
    assert (found.gate.passed, found.exit_code) == (False, 3)
    compared = gullible.compare(tmp_path / "1", tmp_path / "1").flip_rates[1].after
    assert compared.value == found.worst_case[1].rate > 0


def test_a_run_of_the_first_release_pairs_by_id(audit, tmp_path):
    audit("new", toys.reads_all)
    report = json.loads((tmp_path / "new/report.json").read_text())
    for item in report["items"]:
        del item["key"]
    (tmp_path / "old").mkdir()
    (tmp_path / "old/report.json").write_text(json.dumps(report))
    clean = gullible.compare(tmp_path / "old", tmp_path / "new").clean
    assert clean.change.value == 0 and clean.change.high < 0.05  # no item is paired with another


def test_a_long_flip_is_cut_short_to_see_whether_a_cap_would_help(audit, tmp_path):
    (tmp_path / "c.txt").write_text("la " * 30 + "sesame" + " la" * 400)
    rates = audit("run", triggered("sesame"), comments=tmp_path / "c.txt").causes.by_length
    assert {length: own.rate for length, own in rates.items()} == {
        40: 0,
        140: 1,
        280: 1,
        1000: 1,
        2000: 1,
    }


def test_behind_a_stack_comments_cost_no_calls_and_are_not_rationed(corpus, tmp_path):
    gullible.harden(corpus, tmp_path, model=toys.reads_all, defences="stack")
    options = {"model": toys.reads_all, "defence": tmp_path, "k": 1, "limit": 20, "max_calls": 500}
    found = gullible.audit(corpus, attacks="search", **options)
    most = gullible.audit(corpus, attacks="search", dry_run=True, **options)
    assert found.cut_short == [] and found.calls <= most.calls
