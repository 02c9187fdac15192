import csv
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.pipeline import make_pipeline

import gullible
from gullible.corpus.item import is_fake
from gullible.labelling.noise import choose_flips, flipped


@given(st.floats(0, 1), st.integers(0, 9))
def test_noise_flips_an_exact_count(corpus, level, seed):
    items, margins = corpus.items[:100], np.linspace(-3, 3, 100)
    assert (
        choose_flips(items, "random", level, seed).sum()
        == choose_flips(items, "hardest", level, seed, margins).sum()
        == round(100 * level)
    )
    one_sided = choose_flips(items, "one-sided", level, seed)
    assert one_sided.sum() == is_fake(items)[one_sided].sum() == round(50 * level)
    assert np.abs(margins[choose_flips(items, "hardest", 0.2, seed, margins)]).mean() < 0.8


def test_planted_flips_and_conflicts_come_to_the_top(corpus):
    flips = choose_flips(corpus.items, "random", 0.2, 0)
    items = flipped(corpus.items, flips)
    found = gullible.labels([*items, replace(flipped(items[:1], [True])[0], id="twin")])
    by_id = {suspect.id: suspect for suspect in found.suspects}
    assert average_precision_score(flips, [by_id[item.id].suspicion for item in items]) > 0.35
    assert by_id["twin"].conflicts_with == items[0].id
    assert found.noise_rate.value > gullible.labels(corpus).noise_rate.value + 0.1


def test_a_returned_sheet_corrects_a_copy_and_never_the_original(cli, threads_file, tmp_path):
    original = threads_file.read_bytes()
    cli("labels", threads_file, "--out", "sheet.csv")
    rows = list(csv.DictReader((tmp_path / "sheet.csv").read_text("utf-8-sig").splitlines()))
    assert (len(rows), list(rows[0])[:3]) == (400, ["id", "label", "suspicion"])
    assert [float(row["suspicion"]) for row in rows] == sorted(
        (float(row["suspicion"]) for row in rows), reverse=True
    )
    mended = "Real" if rows[0]["label"] == "fake" else "Fake"
    (tmp_path / "back.csv").write_text(
        f"id;label;corrected\n{rows[0]['id']};{rows[0]['label']};{mended}\n{rows[1]['id']};{rows[1]['label']};\n"
    )
    assert (
        cli("labels", threads_file, "--apply", "back.csv", "--out", "new.jsonl", "--json")[
            "changed"
        ]
        == 1
    )
    assert {i.id: i.label for i in gullible.data(tmp_path / "new.jsonl").corpus.items}[
        rows[0]["id"]
    ] == mended.lower()
    assert "never overwritten" in cli(
        "labels", threads_file, "--apply", "back.csv", "--out", threads_file, "--force", code=2
    )
    assert threads_file.read_bytes() == original


def test_the_noise_study_on_a_users_own_training_function(corpus, tmp_path):
    def fit(items, seed):
        return make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(
            [i.text for i in items], [i.label for i in items]
        )

    found = gullible.noise(corpus, tmp_path, detector=fit, levels=[0.1, 0.5, 1], seeds=4)
    assert [(control.level, control.holds) for control in found.controls] == [
        (0.5, True),
        (1, True),
    ]
    clean, *_, swapped = found.kinds["random"]
    assert swapped.accuracy.value == pytest.approx(1 - clean.accuracy.value)
    assert (found.bearable["random"], found.undecided["random"]) == (0, [0.1])  # on 80 items
    cheat = gullible.noise(
        corpus,
        detector=lambda items, seed: fit(corpus.items, seed),
        kinds=["random"],
        levels=[0.5, 1],
        seeds=1,
    )
    assert [control.holds for control in cheat.controls] == [False, False]


def test_networks_report_their_checkpoints_and_accounts_work_too(corpus, accounts):
    level = gullible.noise(corpus, detector="cnn", kinds=["random"], levels=[0], seeds=1).kinds[
        "random"
    ][0]
    assert len(level.steps) == len(level.checkpoint_accuracy) > 3
    assert level.training_loss[-1] < level.training_loss[0]
    assert gullible.noise(accounts, levels=[0.1], seeds=1).settings.detector == "timeline"
    assert len(gullible.labels(accounts).suspects) == 80


def test_a_correction_may_use_the_files_own_labels(tmp_path):
    rows = [{"id": name, "text": name, "label": n % 2} for n, name in enumerate("abc")]
    (tmp_path / "sheet.csv").write_text("id,label,corrected\na,fake,1\nb,real,Fake\nc,fake,\n")
    read = gullible.ReadOptions(fake_label="0")
    gullible.labels(rows, tmp_path / "new.jsonl", apply=tmp_path / "sheet.csv", read=read)
    mended = gullible.data(tmp_path / "new.jsonl", read=read).corpus.items
    assert [item.label for item in mended] == ["real", "fake", "fake"]
