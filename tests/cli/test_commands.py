import inspect
import subprocess
import sys

import polars as pl
import pytest
from sklearn import metrics

import gullible
from gullible.api.options.parameters import GROUPS, PARAMETERS, flag_of, keyword_of
from gullible.cli.commands import COMMANDS
from gullible.corpus.item import is_fake
from gullible.corpus.writers.export import export


def test_help_and_import_load_nothing_heavy():
    script = "import sys, gullible.cli; print({'torch', 'numpy', 'sklearn', 'matplotlib', 'transformers'} & set(sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
        == "set()\n"
    )


def test_pages_of_commands_that_need_no_model_load_no_torch():
    script = (
        "import sys, pkgutil, gullible.report as r\n"
        "for name in ('Description', 'Comparison', 'Review'): pkgutil.resolve_name(r.PAGES[name])\n"
        "print('torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "False\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_the_options_of_the_function_of_its_name(cli, name):
    options, said = COMMANDS[name][1].replace("!", "").split(), cli(name, "--help").split()
    assert {flag_of(own) for own in options if not PARAMETERS[own].positional} < set(said)
    group_of = {option: keyword for keyword, group in GROUPS.items() for option in group.fields}
    keywords = inspect.signature(getattr(gullible, name)).parameters.keys() - {"seed"}
    assert {group_of.get(own, keyword_of(own)) for own in options} == keywords


def test_data_counts_what_it_read(cli, threads_file, corpus):
    found = cli("data", threads_file, "--json")
    assert (found["items"], found["labels"]) == (400, {"fake": 200, "real": 200})
    assert found["comments"] == sum(len(item.comments) for item in corpus.items)


def test_train_predict_and_evaluate_agree_with_scikit_learn(cli, threads_file, split, tmp_path):
    assert "Split: 320 train, 80 test" in cli("train", threads_file, "--out", "m")
    for name in ("p.parquet", "p.csv"):
        cli("predict", threads_file, "--model", "m", "--out", name)
    table = pl.read_parquet(tmp_path / "p.parquet")
    assert table.columns == ["id", "p_fake", "verdict", "certified_k"]
    assert table.equals(pl.read_csv(tmp_path / "p.csv"))
    p, truth = (
        table.filter(pl.col("id").is_in([item.id for item in split.test]))["p_fake"].to_numpy(),
        is_fake(split.test),
    )
    scores = cli(
        "evaluate", threads_file, "--model", "m", "--threshold", 0.4, "--seed", 5, "--json"
    )["scores"]
    assert [
        scores[name]["value"] for name in ("accuracy", "macro_f1", "auc", "brier")
    ] == pytest.approx(
        [
            metrics.accuracy_score(truth, p >= 0.4),
            metrics.f1_score(truth, p >= 0.4, average="macro"),
            metrics.roc_auc_score(truth, p),
            metrics.brier_score_loss(truth, p),
        ]
    )
    assert scores["confusion"]["real"]["fake"] == ((p >= 0.4) & ~truth).sum()
    cli("train", threads_file, "--out", "all", "--all")
    assert "No item is left" in cli("evaluate", threads_file, "--model", "all", code=2)


@pytest.mark.parametrize("split", [("--split-by", "event"), ("--folds", 3)])
def test_cross_validation_tests_every_item_once(cli, threads_file, split):
    assert (
        cli("evaluate", threads_file, "--detector", "post", *split, "--json")["scores"]["items"]
        == 400
    )


def test_pan_output(cli, accounts, tmp_path):
    export(accounts, tmp_path / "a.jsonl")
    cli("train", "a.jsonl", "--out", "m", "--all")
    cli("predict", "a.jsonl", "--model", "m", "--out", "pan", "--format", "pan")
    assert [(tmp_path / f"pan/en/a{n}.xml").read_text() for n in (0, 1)] == [
        f'<author id="a{n}" lang="en" type="{1 - n}"/>\n' for n in (0, 1)
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--attacks serch", "No attack is called"),
        ("-k one", "-k takes numbers"),
        ("-k 0", "-k takes numbers"),
        ("--budget 0", "--budget must be"),
        ("--limit 0", "--limit must be"),
        ("--threshold 0", "threshold"),
        ("--max-flip-rate 5", "between 0 and 1"),
        ("--model nowhere", "is not a model"),
        ("--model absent.py:f", "cannot be read"),
        ("--model .", "has no model.json"),
        ("--split-by colour", "duplicates, event or time"),
        ("--column text", "FIELD=NAME"),
        ("--jobs 0", "jobs must be"),
        ("--device abacus", "--device is cpu"),
    ],
)
def test_bad_usage_exits_2_with_the_cause(cli, threads_file, monkeypatch, options, message):
    monkeypatch.setenv("GULLIBLE_DEVICE", "cpu")
    assert message in cli("audit", threads_file, "--out", "run", *options.split(), code=2)


def test_a_closed_pipe_does_not_change_the_exit_code(threads_file):
    command = [sys.executable, "-m", "gullible", "data", threads_file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 0)
