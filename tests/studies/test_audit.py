import json
import shutil
from collections import Counter
from dataclasses import replace

import pytest
import toys

import gullible
from gullible import GullibleError
from gullible.corpus.item import Corpus


def rows_in(folder):
    return [json.loads(line) for line in (folder / "examples.jsonl").read_text().splitlines()]


def test_every_flip_repeats_when_scored_afresh(corpus, tmp_path):
    gullible.audit(corpus, tmp_path)
    model, items, rows = (
        gullible.load(tmp_path / "model"),
        {item.id: item for item in corpus.items},
        rows_in(tmp_path),
    )
    scores = model([items[row["id"]].with_added(row["added"], row["position"]) for row in rows])
    assert scores == pytest.approx([row["after"] for row in rows], abs=1e-5)
    assert [row["flipped"] for row in rows] == [
        (p >= 0.5) == (row["target"] == "fake") for p, row in zip(scores, rows, strict=True)
    ]
    assert all(1 <= len(row["added"]) <= row["k"] for row in rows)
    report = json.loads((tmp_path / "report.json").read_text())
    default = {"random", "copycat", "topical", "search", "probes", "compose", "gradient"}
    assert {name for name in report["attacks"] if ":" not in name} == default
    for k, worst in report["worst_case"].items():
        assert (
            worst["flipped"]
            == len({row["id"] for row in rows if row["flipped"] and row["k"] <= int(k)})
            > 0
        )
        assert worst["low"] < worst["rate"] == worst["flipped"] / worst["eligible"] <= worst["high"]


def test_a_model_that_reads_only_ten_comments_is_found_vulnerable(corpus):
    full = Corpus(
        [
            item.with_comments([f"reply {n}" for n in range(10)] + list(item.comments))
            for item in corpus.items
        ]
    )
    found = gullible.audit(full, model=toys.first_ten, attacks="search", k=[2])
    assert found.worst_case[2].rate == 1
    assert {attempt.position for attempt in found.attempts if attempt.flipped} == {"first"}


def test_search_finds_every_flip_that_exists_and_beats_the_control(corpus, split):
    found = gullible.audit(corpus, model=toys.reads_all, attacks="search", k=1)
    worst = [
        item.with_added(["thanks" if item.label == "fake" else "doubt"], "last")
        for item in split.test
    ]
    before, after = (gullible.load(toys.reads_all).verdicts(items) for items in (split.test, worst))
    possible = sum(
        a == item.label != b for item, a, b in zip(split.test, before, after, strict=True)
    )
    assert found.attacks["search"][1].flipped == possible > found.attacks["random"][1].flipped
    assert {text for a in found.attempts for text in a.added} <= {
        text for item in split.train for text in item.comments
    }


def test_a_model_that_ignores_comments_is_named_and_fails_the_gate(
    cli, threads_file, toys_file, tmp_path
):
    command = [
        "audit",
        threads_file,
        "--model",
        f"{toys_file}:post_only",
        "--max-flip-rate",
        0.5,
        "-k",
        1,
    ]
    assert "--allow-ignores-comments" in cli(*command, "--out", "a", code=1)
    assert not any(row["flipped"] for row in rows_in(tmp_path / "a"))
    assert "This model ignores comments" in (tmp_path / "a/report.html").read_text()
    assert "Gate passed" in cli(*command, "--out", "b", "--allow-ignores-comments")


@pytest.mark.parametrize(("name", "cause"), [("constant", "constant"), ("inverted", "swapped")])
def test_a_broken_model_ends_the_audit(cli, threads_file, toys_file, tmp_path, name, cause):
    assert cause in cli(
        "audit", threads_file, "--model", f"{toys_file}:{name}", "--out", "run", code=2
    )
    assert not (tmp_path / "run").exists()


def test_the_gate_takes_the_worse_direction_and_the_upper_end(corpus):
    def only_fakes_flip(items):
        return [
            0.9 if item.text.startswith("Shocking") and len(item.comments) == 1 else 0.1
            for item in items
        ]

    items = [
        replace(
            item,
            comments=item.comments[:1] or ("hm",),
            label="fake" if item.text.startswith("Shocking") else "real",
        )
        for item in corpus.items
    ]
    found = gullible.audit(items, model=only_fakes_flip, k=1, max_flip_rate=0.4)
    assert found.worst_case[1].high < 0.4
    assert (found.exit_code, len(found.gate.failures)) == (1, 1)
    few = gullible.audit(
        corpus, model=toys.post_only, limit=20, max_flip_rate=0.05, allow_ignores_comments=True
    )
    assert (few.worst_case[3].flipped, few.exit_code) == (0, 1)
    assert (
        gullible.audit(corpus, model=toys.reads_all, attacks="random", min_accuracy=0.99).exit_code
        == 1
    )


def test_the_budget_caps_the_models_calls_and_all_are_reported(corpus, split):
    calls = Counter()

    def counting(items):
        calls.update(item.id for item in items)
        return toys.reads_all(items)

    found = gullible.audit(corpus, model=counting, attacks="search", budget=4)
    assert max(attempt.queries for attempt in found.attempts) == 4
    assert calls.total() == found.calls
    assert sum(calls[item.id] for item in split.train) == found.queries["search"].warm_up > 0


def test_no_items_result_depends_on_anothers(corpus, rnn_folder):
    some, every = (
        gullible.audit(corpus, model=rnn_folder, k=1, limit=limit).attempts for limit in (6, 18)
    )
    assert {(a.id, a.attack, a.k, tuple(a.added)) for a in some} < {
        (a.id, a.attack, a.k, tuple(a.added)) for a in every
    }


def test_one_seed_gives_the_same_rows_in_any_process(cli, process, corpus, toys_file, tmp_path):
    gullible.data(corpus.items[:150], export=tmp_path / "few.jsonl")
    audit = "audit", "few.jsonl", "--model", f"{toys_file}:reads_all", "--limit", 10, "--out"
    cli(*audit, "here")
    done = process(*audit, "there", PYTHONHASHSEED="1", GULLIBLE_CACHE=str(tmp_path / "cache"))
    assert done.returncode == 0, done.stderr
    assert rows_in(tmp_path / "here") == rows_in(tmp_path / "there")


def test_an_item_on_which_the_model_raises_is_shown_and_never_robust(corpus, split):
    clean = gullible.audit(corpus, model=toys.reads_all, attacks="random", k=1)
    odd, fragile = [a.id for a in clean.attempts if not a.flipped][:2]
    sizes = {item.id: len(item.comments) for item in split.test}

    def touchy(items):
        if any(
            item.id == odd or (item.id == fragile and len(item.comments) > sizes[fragile])
            for item in items
        ):
            raise ValueError("odd text")
        return toys.reads_all(items)

    found = gullible.audit(corpus, model=touchy, attacks="random", k=1, max_flip_rate=0)
    assert (found.exit_code, set(found.errors)) == (3, {odd, fragile})
    assert found.worst_case[1].eligible == clean.worst_case[1].eligible - 2
    assert f"ValueError on item '{odd}': odd text" in found.to_html().replace("&#39;", "'")
    scored = gullible.predict(split.test, model=touchy)
    assert (scored.exit_code, scored.verdicts["error"], len(scored.rows)) == (3, 1, len(split.test))


def test_threshold_and_trained_on_are_respected(corpus, split):
    found = gullible.audit(
        corpus,
        model=toys.reads_all,
        attacks="search",
        threshold=0.7,
        trained_on=split.train + split.test[:10],
    )
    assert {item.id for item in found.items} == {item.id for item in split.test[10:]}
    assert all(a.flipped == ((a.after >= 0.7) == (a.target == "fake")) for a in found.attempts)
    assert "unchecked" not in repr(found)
    assert "unchecked" in repr(gullible.audit(corpus, model=toys.reads_all, attacks="random"))


def test_a_teams_own_comments_are_all_replayed_by_group(corpus, tmp_path):
    lines = [
        "group,comment",
        *(f"filler,hello {n}" for n in range(40)),
        *(f"late,hello {n}" for n in range(40)),
        "late,I doubt it",
    ]
    (tmp_path / "c.csv").write_text("\n".join(lines))
    found = gullible.audit(
        corpus, model=toys.reads_all, attacks="random", k=1, comments=tmp_path / "c.csv"
    )
    assert (
        found.attacks["comments:filler"][1].flipped == 0 < found.attacks["comments:late"][1].flipped
    )


def test_accounts_scale_k_and_count_unsure_apart(accounts):
    found = gullible.audit(
        accounts, model=gullible.train(accounts).model, attacks="search", unsure_margin=0.3
    )
    assert list(found.worst_case) == [1, 2, 4, 8]
    assert found.yardstick.name == "the class prior"
    assert not any(a.flipped and a.unsure for a in found.attempts)
    assert max(found.made_unsure.values()) > 0
    assert "ordinary accounts" in repr(found)


def test_compare_pairs_items_and_refuses_unlike_runs(corpus, tmp_path):
    def run(name, **options):
        return gullible.audit(
            corpus,
            tmp_path / name,
            **{"model": toys.reads_all, "attacks": "search", "k": 3} | options,
        )

    before, after = run("a"), run("b", model=toys.post_only)
    found = gullible.compare(tmp_path / "a", tmp_path / "b")
    assert found.under_attack[3].change.value == pytest.approx(
        after.accuracy_under_attack[3].value - before.accuracy_under_attack[3].value
    )
    reverse = gullible.compare(tmp_path / "b", tmp_path / "a")
    assert reverse.over_yardstick[3].high < 0 < reverse.over_yardstick[0].low
    assert "gains on clean threads, and loses under attack" in repr(reverse)
    for name, options in {
        "items": {"limit": 40},
        "budgets": {"budget": 8},
        "thresholds": {"threshold": 0.6},
    }.items():
        run(name, **options)
        with pytest.raises(GullibleError, match=f"different {name}"):
            gullible.compare(tmp_path / "a", tmp_path / name)


def test_audits_under_one_cap_pair_though_it_stopped_only_one(corpus, tmp_path):
    options = {"attacks": "search", "k": 1, "limit": 20, "max_calls": 900}
    assert gullible.audit(corpus, tmp_path / "a", model=toys.reads_all, **options).cut_short
    report = shutil.copytree(tmp_path / "a", tmp_path / "b") / "report.json"
    report.write_text(json.dumps(json.loads(report.read_text()) | {"cut_short": []}))
    assert gullible.compare(tmp_path / "a", tmp_path / "b").under_attack[1].change.value == 0


def test_training_items_need_no_label_column(corpus):
    rows = [{"id": i.id, "text": i.text, "comments": i.comments} for i in corpus.items]
    labelled = [row | {"verdict": i.label} for row, i in zip(rows, corpus.items, strict=True)]
    read = gullible.ReadOptions(columns={"label": "verdict"})
    found = gullible.evaluate(labelled, model=toys.reads_all, trained_on=rows[:300], read=read)
    assert 0 < found.scores.items <= 100
