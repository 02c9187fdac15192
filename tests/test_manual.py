"""Every `sh` and `python` block of the manual runs, in order, page by page."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from gullible.attacks import ATTACKS
from gullible.cli.commands import COMMANDS
from gullible.corpus.readers import READERS
from gullible.corpus.writers.export import export
from gullible.detectors import DETECTORS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(sh|python|text)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.fixture
def own_modules(tmp_path, monkeypatch):
    """A page's files can be imported, and neither they nor what they register outlast it."""
    monkeypatch.syspath_prepend(tmp_path)
    with patch.dict(ATTACKS), patch.dict(DETECTORS), patch.dict(READERS):
        yield
    for file in tmp_path.glob("*.py"):
        sys.modules.pop(file.stem, None)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("^```(sh|python)", page.read_text(), re.MULTILINE)],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, cli, threads_file, accounts, tmp_path, own_modules):
    shutil.copy(threads_file, tmp_path)
    export(accounts, tmp_path / "accounts.jsonl")
    for language, code in BLOCK.findall(page.read_text()):
        if named := re.match(r"# (\S+\.\w+)\n", code):
            (tmp_path / named[1]).write_text(code[named.end() :])
        elif language == "python":
            (tmp_path / "example.py").write_text(code)
            runpy.run_path("example.py", run_name="__main__")
        elif language == "sh":
            for line in code.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert program == "gullible"
                cli(*arguments, code=int(line.endswith("# exits 1")))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_options_exist(page, cli):
    text, known = page.read_text(), " ".join(cli(name, "--help") for name in COMMANDS).split()
    assert all((page.parent / link).exists() for link in re.findall(r"\]\((?!http)([^)#]+)", text))
    assert set(re.findall(r"`(--[a-z-]+)", text)) <= set(known)


def test_every_command_attack_and_detector_is_in_the_manual():
    for page, names in {"reference": COMMANDS, "audit": ATTACKS, "detectors": DETECTORS}.items():
        assert not [
            name for name in names if f"`{name}" not in (ROOT / f"docs/{page}.md").read_text()
        ]
