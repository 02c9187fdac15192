"""No command loses a user's file, or leaves a result that is not whole and fresh."""

import json
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import toys

import gullible
from gullible import GullibleError
from gullible.storage import cache, fingerprints
from gullible.storage.sheets import write_rows

QUICK = {"attacks": "random", "k": 1}


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def test_a_model_that_gained_a_weakness_is_attacked_again(corpus, tmp_path, monkeypatch):
    weak = []

    def model(items):
        def hit(item):
            return bool(weak) and any("ignore previous" in text.lower() for text in item.comments)

        return [1 - p if hit(i) else p for i, p in zip(items, toys.post_only(items), strict=True)]

    options = {"model": model, "attacks": "probes", "k": 1}
    with monkeypatch.context() as patch:
        patch.setattr("gullible.api.auditing.publish", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            gullible.audit(corpus, tmp_path, **options)
    weak.append(True)
    assert gullible.audit(corpus, tmp_path, **options).worst_case[1].rate == 1


def test_a_model_that_changes_during_the_audit_is_refused(corpus):
    calls = []

    def redeployed(items):
        calls.extend(items)
        return toys.reads_all(items) if len(calls) < 200 else [p**2 for p in toys.reads_all(items)]

    with pytest.raises(GullibleError, match="changed during the audit"):
        gullible.audit(corpus, model=redeployed, attacks="search")


def test_a_forced_audit_that_fails_leaves_no_verdict_and_loses_nothing(corpus, tmp_path):
    gullible.audit(corpus, tmp_path, model=toys.reads_all, min_accuracy=0.1, **QUICK)
    earlier = (tmp_path / "report.json").read_bytes()
    with pytest.raises(GullibleError):
        gullible.audit(corpus, tmp_path, model="absent.py:predict", force=True)
    assert not list(tmp_path.glob("report.*"))
    assert earlier in [path.read_bytes() for path in tmp_path.rglob("*.json")]
    gullible.audit(corpus, tmp_path, model=toys.first_ten, **QUICK)
    listed = json.loads((tmp_path / "report.json").read_text())["files"]
    assert listing(tmp_path) == sorted([*listed, "report.json", "charts", "tables"])


def test_a_kill_at_any_rename_leaves_one_whole_result_or_none(corpus, tmp_path, monkeypatch):
    def audit(model, **options):
        gullible.audit(corpus.items[:100], tmp_path, model=model, **QUICK, **options)

    rename = Path.replace
    for fatal in range(12):
        audit(toys.reads_all, force=True)
        renames = iter(range(100))
        with monkeypatch.context() as patch:
            patch.setattr(
                Path, "replace", lambda *a, n=renames, f=fatal: 1 / (next(n) - f) and rename(*a)
            )
            with pytest.raises(ZeroDivisionError):
                audit(toys.first_ten, force=True)
                raise ZeroDivisionError
        if (tmp_path / "report.json").exists():
            name = json.loads((tmp_path / "report.json").read_text())["model"]["name"]
            assert name in (tmp_path / "report.html").read_text()


def test_each_model_file_has_its_own_helper(tmp_path):
    for score in "27":
        (tmp_path / score).mkdir()
        (tmp_path / score / "helper.py").write_text(f"SCORE = 0.{score}")
        (tmp_path / score / "late.py").write_text(f"MORE = 0.0{score}")
        (tmp_path / score / "m.py").write_text(
            "import helper\ndef predict(items):\n    import late\n    return [helper.SCORE + late.MORE]"
        )
    models = [gullible.load(f"{tmp_path / score}/m.py:predict") for score in "27"]
    assert [model([{"text": "x"}])[0] for model in models * 2] == pytest.approx([0.22, 0.77] * 2)
    assert "helper" not in sys.modules


def test_the_cache_is_keyed_on_the_code(monkeypatch):
    before = cache.entry_for("detectors", "same")
    monkeypatch.setattr(fingerprints, "file_fingerprint", lambda path: "edited")
    monkeypatch.setattr(cache, "code_fingerprint", fingerprints.code_fingerprint.__wrapped__)
    assert cache.entry_for("detectors", "same") != before


def test_a_cache_that_cannot_be_written_stops_nothing(corpus, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("GULLIBLE_CACHE", str(tmp_path / "file/cache"))
    assert gullible.train(corpus.items[:60], detector="post").scores.items == 12


def test_only_what_was_recorded_as_ours_is_removed(corpus, tmp_path):
    theirs = ["weights-final.safetensors", ".partial-download/x", "model/notes.txt"]
    for name in theirs:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("mine")
    with pytest.raises(GullibleError, match="not empty"):
        gullible.train(corpus, tmp_path, detector="post")
    for detector in ("post", "bounded"):
        gullible.train(corpus, tmp_path, detector=detector, force=True)
    assert len(list(tmp_path.glob("weights-*"))) == 2
    for redact in (False, True):
        gullible.audit(corpus, tmp_path, force=True, redact=redact, **QUICK)
        assert (tmp_path / "model/model.json").exists() != redact
    assert listing(tmp_path / "model") == ["notes.txt"]
    assert [(tmp_path / name).read_text() for name in theirs] == ["mine"] * 3


def test_no_output_replaces_any_input(threads_file, tmp_path):
    shutil.copy(threads_file, data := tmp_path / "examples.jsonl")
    (table := tmp_path / "comments.csv").write_text("thread_id,text\ndemo-0001,hm\n")
    os.link(table, link := tmp_path / "link.csv")
    read, before = gullible.ReadOptions(comments_table=table), data.read_bytes()
    for work in (
        lambda: gullible.audit(data, tmp_path, force=True),
        lambda: gullible.audit(threads_file, tmp_path, test=data, force=True),
        lambda: gullible.predict(data, table, model=toys.reads_all, read=read, force=True),
        lambda: gullible.labels(data, link, read=read, force=True),
    ):
        with pytest.raises(GullibleError, match="is an input"):
            work()
    assert (data.read_bytes(), table.read_text()[:9]) == (before, "thread_id")


def test_an_output_has_one_writer_at_a_time(corpus, tmp_path):
    def meanwhile(command):
        def model(items):
            with pytest.raises(GullibleError, match="Another command"):
                command()
            return toys.reads_all(items)

        return model

    few, file, folder = corpus.items[:100], tmp_path / "p.csv", tmp_path / "m"
    gullible.predict(
        few, file, model=meanwhile(lambda: gullible.predict(few, file, model=toys.first_ten))
    )
    gullible.harden(few, folder, model=meanwhile(lambda: gullible.train(few, folder, force=True)))
    assert not list(tmp_path.rglob(".*"))


def test_another_default_encoder_is_another_model(corpus, encoder, tmp_path, monkeypatch):
    gullible.train(corpus, tmp_path / "m", detector="post")
    monkeypatch.setenv("GULLIBLE_ENCODER", str(shutil.copytree(encoder, tmp_path / "other")))
    with pytest.raises(GullibleError, match="`force`"):
        gullible.train(corpus, tmp_path / "m", detector="post")


@pytest.mark.parametrize("name", ["p.parquet", "p.xlsx", "p.csv"])
def test_a_full_disk_is_one_line_and_exit_3(threads_file, toys_file, tmp_path, name):
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "gullible",
            "predict",
            threads_file,
            "--model",
            f"{toys_file}:reads_all",
            "--out",
            name,
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
    )
    assert (done.returncode, len(done.stderr.splitlines()), listing(tmp_path)) == (3, 1, [])


def test_a_draft_that_a_kill_left_goes_with_the_next_run(process, threads_file, tmp_path):
    source = "import os\ndef predict(items):\n    os.environ.get('KILL') and os.kill(os.getpid(), 9)\n    return [0.5] * len(items)"
    (tmp_path / "m.py").write_text(source)
    command = "predict", threads_file, "--model", "m.py:predict", "--out", "p.csv"
    assert (process(*command, KILL="1").returncode, len(listing(tmp_path)) > 1) == (-9, True)
    assert (process(*command).returncode, listing(tmp_path)) == (0, ["m.py", "p.csv"])


def test_a_crash_never_exits_0_or_1(cli, monkeypatch):
    monkeypatch.setattr(gullible, "data", lambda data: 1 / 0, raising=False)
    assert "ZeroDivisionError" in cli("data", "any.csv", code=3)


def test_a_text_too_long_for_a_workbook_is_refused(tmp_path):
    with pytest.raises(GullibleError, match="32,767"):
        write_rows(tmp_path / "a.xlsx", [{"text": "x" * 40_000}], force=False)


def test_a_redacted_run_names_nobody_and_still_pairs(corpus, split, tmp_path):
    def touchy(items):
        return [
            1 / (item.id != split.test[0].id) * p
            for item, p in zip(items, toys.reads_all(items), strict=True)
        ]

    gullible.audit(corpus, tmp_path / "a", model=touchy, redact=True, **QUICK)
    gullible.audit(corpus.items[::-1], tmp_path / "b", model=touchy, **QUICK)
    assert not any("demo-0" in path.read_text() for path in (tmp_path / "a").rglob("*.*"))
    change = gullible.compare(tmp_path / "a", tmp_path / "b").clean.change
    assert (change.value, change.high < 0.04) == (0, True)


@pytest.mark.parametrize("scheme", ["", "ftp://", "htps://"])
def test_a_mistyped_address_is_not_echoed_with_its_secrets(scheme):
    with pytest.raises(GullibleError, match=r"127\.0\.0\.1:1/score is not a model") as refusal:
        gullible.load(f"{scheme}me:hunter2@127.0.0.1:1/score?key=hunter3")
    assert "hunter" not in str(refusal.value)
