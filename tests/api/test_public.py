import inspect
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import toys

import gullible
from gullible import GullibleError
from gullible.hardware import device_name

FUNCTIONS = [name for name in gullible.__all__ if name.islower() and name != "show_progress"]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_is_documented(name):
    function = getattr(gullible, name)
    assert all(
        f"    {each}: " in function.__doc__ for each in inspect.signature(function).parameters
    )
    assert ": \n" not in function.__doc__ and "--" not in function.__doc__


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"k": "1,3"}, "`k` cannot be"),
        ({"budget": 2.5}, "`budget` cannot be"),
        ({"read": {"lang": "en"}}, "ReadOptions"),
        ({"maxcalls": 9}, "unexpected keyword"),
        ({"max_calls": 9}, "^`max_calls` must be"),
        ({"device": "gpu"}, "^`device` is"),
    ],
)
def test_a_bad_argument_is_named_by_its_keyword(corpus, wrong, message):
    with pytest.raises(GullibleError, match=message):
        gullible.audit(corpus, model=toys.reads_all, **wrong)


def test_every_command_wants_a_seed_or_more(corpus):
    for command in (gullible.evaluate, gullible.noise, partial(gullible.trees, model="m")):
        with pytest.raises(GullibleError, match=r"^`seeds` must be 1 or more"):
            command(corpus, seeds=0)


def test_the_command_line_names_the_flag(cli, threads_file):
    assert "--max-calls must be" in cli(
        "audit", threads_file, "--max-calls", 9, "--dry-run", code=2
    )


def test_a_device_holds_for_one_call_and_for_the_model_that_it_opened(corpus):
    def where(items):
        return [float(device_name() == "cpu")] * len(items)

    assert gullible.load(where, device="cpu")(corpus.items[:1]) == [1]
    assert (gullible.load(where)(corpus.items[:1]), "GULLIBLE_DEVICE" in os.environ) == ([0], False)


def run(script, folder, **environment):
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=folder,
        capture_output=True,
        text=True,
        env=os.environ | environment,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


PLAIN_INSTALL = """
import sys

class Absent:
    def find_spec(self, name, *_):
        if name in ("torch", "transformers", "huggingface_hub"):
            raise ModuleNotFoundError(name, name=name)

sys.meta_path.insert(0, Absent())
import gullible.api.demo
gullible.api.demo._AUDITED |= {"limit": 30, "k": 1, "budget": 4}
print(gullible.demo("d").under_attack[1].change.low > 0)
model = lambda items: [float("Shocking" in item.text) for item in items]
gullible.evaluate("d/threads.jsonl", model=model), gullible.predict("d/threads.jsonl", "p.csv", model=model)
try:
    gullible.train("d/threads.jsonl")
except gullible.GullibleError as error:
    print(error)
"""


def test_the_demo_shows_a_gain_without_pytorch_and_the_rest_names_the_extra(tmp_path):
    gain, refusal = run(PLAIN_INSTALL, tmp_path).splitlines()
    assert (gain, refusal.endswith('pip install ".[neural]"')) == ("True", True)
    assert (tmp_path / "d/comparison/report.html").exists()


def test_an_installed_package_adds_to_the_command_line(threads_file, toys_file, tmp_path, process):
    package = Path(__file__).with_name("plugin")
    install = [
        "install",
        "--quiet",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        "site",
    ]
    subprocess.run([sys.executable, "-m", "pip", *install, package], cwd=tmp_path, check=True)

    def gullible_with(*arguments):
        done = process(*arguments, PYTHONPATH=str(tmp_path / "site"))
        assert done.returncode == 0, done.stderr
        return done.stdout

    (tmp_path / "a.claims").write_text("fake: The dam is empty\n")
    assert "1 fake" in gullible_with("data", "a.claims")
    gullible_with("train", threads_file, "--detector", "openers", "--out", "m")
    gullible_with("harden", threads_file, "--model", "m", "--with", "short", "--out", "h")
    audit = "audit", threads_file, "--model", "h"
    assert "echo" in gullible_with(*audit, "--attacks", "echo", "--out", "run")
    assert "echo" not in gullible_with(*audit, "--dry-run")
