"""What the benchmarks share: the corpora, timing a process, peers' environments, and tables."""

import json
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from gullible import ReadOptions
from gullible.corpus.read import read_corpus
from gullible.report.page import cell_parts

HERE = Path(__file__).resolve().parent
OUT = HERE / "out"
DATA = Path(os.environ.get("GULLIBLE_DATA", "data")).resolve()
PHEME, THREADS, ARTICLES = (
    DATA / f"{name}.jsonl.gz" for name in ("pheme", "gossipcop-threads", "gossipcop-articles")
)
PAN = DATA / "pan20-train.tar.gz"


@cache
def corpus(path, lang=None):
    return read_corpus(path, ReadOptions(lang=lang))


def show(title, columns, rows):
    """Print a Markdown table, as the docs have it."""

    def text(cell):
        main, *more = cell_parts(cell)
        return (main + "".join(f" ({part})" for part in more)).replace("0.", ".") if more else main

    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(map(text, row))} |", flush=True)


def timed(command, **environment):
    """Wall seconds and peak megabytes of a process."""
    words = [sys.executable, HERE / "measure.py", *map(str, command)]
    done = subprocess.run(words, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr[-3000:]}")
    return tuple(map(float, done.stdout.split()))


def cli(*arguments, **environment):
    return timed([sys.executable, "-m", "gullible", *arguments], **environment)


def peer_python(name):
    """Each peer gets an environment of its own, made on first use."""
    folder = HERE / ".peers" / name
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        pip = [folder / "bin/python", "-m", "pip", "install", "--quiet"]
        subprocess.run([*pip, "-r", HERE / "peers" / f"{name}.txt"], check=True)
        if name == "textattack":
            subprocess.run([*pip, "--no-deps", "--editable", HERE.parent], check=True)
        (folder / "ready").touch()
    return folder / "bin/python"


def peer(name, job):
    """Run a peer's script on a job; return its answer and the wall seconds of the whole process."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.json").write_text(json.dumps(job))
        script = HERE / "peers" / f"run_{name.replace('-', '_')}.py"
        seconds, _ = timed([peer_python(name), script, folder], PYTHONPATH=str(HERE))
        return json.loads(Path(folder, "answer.json").read_text()), seconds
