import errno
import json
import shutil
from pathlib import Path

import pytest
import toys

import gullible
from gullible import GullibleError
from gullible.errors import IncompleteError
from gullible.storage.files import write_bytes

KILLED = """
import os, sys
sys.path.insert(0, {tests!r})
import toys

def predict(items):
    with open("calls", "a") as log:
        log.write("." * len(items))
    if os.path.getsize("calls") > int(os.environ.get("KILL_AT", 10**9)):
        os.kill(os.getpid(), 9)
    return toys.reads_all(items)
"""


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_killed_audit_resumes_to_the_same_rows(process, threads_file, toys_file, tmp_path):
    (tmp_path / "m.py").write_text(KILLED.format(tests=str(toys_file.parent)))

    def audit(out, **environment):
        (tmp_path / "calls").write_text("")
        done = process(
            "audit",
            threads_file,
            "--model",
            "m.py:predict",
            "--attacks",
            "search",
            "--out",
            out,
            **environment,
        )
        return done.returncode, (tmp_path / "calls").stat().st_size

    _, calls = audit("whole")
    assert audit("broken", KILL_AT=str(calls - 20))[0] == -9
    code, resumed_calls = audit("broken")
    assert (code, resumed_calls < calls) == (0, True)
    rows = {contents(tmp_path / name)["examples.jsonl"] for name in ("broken", "whole")}
    assert len(rows) == 1


def test_saved_work_is_not_reused_once_the_model_has_changed(corpus, split, tmp_path, monkeypatch):
    sizes, deaf = {item.id: len(item.comments) for item in split.test}, []

    def model(items):  # the same on clean items, whether or not it hears added comments
        return toys.reads_all(
            [
                next(t for t in split.test if t.id == i.id) if deaf and i.id in sizes else i
                for i in items
            ]
        )

    with monkeypatch.context() as patch:
        patch.setattr("gullible.api.auditing.publish", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            gullible.audit(corpus, tmp_path, model=model, attacks="search")
    deaf.append(True)
    assert (
        gullible.audit(corpus, tmp_path, model=model, attacks="search").worst_case[3].flipped == 0
    )


def test_another_run_is_never_overwritten_unasked(corpus, tmp_path):
    def audit(data=corpus, **options):
        return gullible.audit(
            data,
            tmp_path,
            **{"model": lambda items: toys.reads_all(items), "attacks": "random"} | options,
        )

    audit()
    first = contents(tmp_path)
    audit()
    for change in (
        {"seed": 1},
        {"data": corpus.items[1:]},
        {"model": lambda items: toys.post_only(items)},
    ):
        with pytest.raises(GullibleError, match="`force`"):
            audit(**change)
    with pytest.raises(GullibleError, match="not empty"):
        gullible.train(corpus, tmp_path)
    assert contents(tmp_path) == first
    audit(seed=1, force=True)
    assert contents(tmp_path) != first


def test_a_full_disk_damages_nothing(corpus, rnn_folder, tmp_path, monkeypatch):
    gullible.audit(corpus, tmp_path / "run", model=toys.reads_all, attacks="random")
    gullible.train(corpus, detector="post")
    model = Path(shutil.copytree(rnn_folder, tmp_path / "model"))
    before, write_text = (contents(tmp_path / "run"), contents(model)), Path.write_text

    def full(path, *arguments, **options):
        write_text(path, "half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", full)
    monkeypatch.setattr(Path, "write_bytes", full)
    for work in (
        lambda: gullible.audit(
            corpus, tmp_path / "run", model=toys.post_only, attacks="random", force=True
        ),
        lambda: gullible.train(corpus, model, detector="post", force=True),
        lambda: write_bytes(model / "model.json", b""),
    ):
        with pytest.raises(IncompleteError, match="No space left"):
            work()
    assert (contents(tmp_path / "run"), contents(model)) == before


@pytest.mark.parametrize(
    ("pattern", "damage", "message"),
    [
        ("*.safetensors", lambda old: old[:-9] + b"x" * 9, "safetensors is damaged"),
        ("model.json", lambda old: old[:200], "model.json is damaged"),
        (
            "model.json",
            lambda old: old.replace(b'"window": 20', b'"window": 21'),
            "model.json is damaged",
        ),
        (
            "model.json",
            lambda old: old.replace(b'"format_version": 2', b'"format_version": 3'),
            "Upgrade Gullible",
        ),
    ],
)
def test_a_damaged_model_is_refused_by_name(rnn_folder, tmp_path, pattern, damage, message):
    path = next(Path(shutil.copytree(rnn_folder, tmp_path / "m")).glob(pattern))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(GullibleError, match=message):
        gullible.load(tmp_path / "m")


def test_what_format_version_1_stored_still_opens(tmp_path):
    stored = Path(__file__).with_name("version1")
    expected = json.loads((stored / "expected.json").read_text())
    for name, model in {"csi": None, "timeline": None, "defence": toys.reads_all}.items():
        assert gullible.load(stored / name, model=model)(expected["items"]) == pytest.approx(
            expected[name], abs=1e-5
        )
    assert (
        gullible.compare(stored / "run", stored / "run").under_attack[1].after.value
        == expected["run"]
    )


def test_the_default_detectors_of_format_version_1_still_score_and_certify(monkeypatch):
    stored = Path(__file__).with_name("version1")
    expected = json.loads((stored / "expected.json").read_text())
    monkeypatch.setenv("GULLIBLE_ENCODER", str(stored / "encoder"))
    for name in ("post", "bounded"):  # the encoder's precision depends on the processor
        model = gullible.load(stored / name)
        assert model(expected["items"]) == pytest.approx(expected[name], abs=5e-3)
    # It stored a certificate against added comments alone, which covers a little more.
    one_sided = expected["bounded certified"]
    assert (model.certified_k(expected["items"]).tolist(), one_sided) == ([5, 0, 6], [5, 0, 7])


@pytest.mark.parametrize(("name", "model"), [("bounded", None), ("stack", toys.reads_all)])
def test_what_format_version_2_stored_still_scores_and_certifies(name, model, monkeypatch):
    first, second = (Path(__file__).with_name(f"version{n}") for n in (1, 2))
    items = json.loads((first / "expected.json").read_text())["items"]
    expected = json.loads((second / "expected.json").read_text())[name]
    monkeypatch.setenv("GULLIBLE_ENCODER", str(first / "encoder"))
    opened = gullible.load(second / name, model=model)
    assert opened(items) == pytest.approx(expected["scores"], abs=5e-3)
    assert opened.certified_k(items).tolist() == expected["certified"]


@pytest.mark.parametrize("name", ["p.csv", "p.jsonl.gz", "p.json"])
def test_a_file_is_written_again_only_with_the_same_rows(corpus, tmp_path, name):
    def predict(items, model=toys.reads_all, **options):
        gullible.predict(items, tmp_path / name, model=model, **options)
        return (tmp_path / name).read_bytes()

    first = predict(corpus.items)
    for change in ((corpus.items[:-1],), (corpus.items, toys.post_only)):
        with pytest.raises(GullibleError, match="`force`"):
            predict(*change)
    assert first == predict(corpus.items) != predict(corpus.items[:-1], force=True)
