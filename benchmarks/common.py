"""What the benchmarks share: the corpora, timing a process, peers' environments, and tables."""

import json
import os
import re
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from gullible import ReadOptions
from gullible.corpus.read import read_corpus
from gullible.report.page import cell_parts
from gullible.stats import Estimate

HERE = Path(__file__).resolve().parent
OUT = HERE / "out"
DATA = Path(os.environ.get("GULLIBLE_DATA", "data")).resolve()
PHEME, THREADS, ARTICLES = (
    DATA / f"{name}.jsonl.gz" for name in ("pheme", "gossipcop-threads", "gossipcop-articles")
)
WEIBO = DATA / "weibo-threads.jsonl.gz"
PAN = DATA / "pan20-train.tar.gz"


@cache
def corpus(path, lang=None):
    return read_corpus(path, ReadOptions(lang=lang))


def show(title, columns, rows):
    """Print a Markdown table, and write it into the manual under the line `<!-- table: TITLE -->`."""

    def text(cell):
        main, *more = cell_parts(cell)
        joined = main + "".join(f" ({part})" for part in more)
        return re.sub(r"(?<!\d)0\.", ".", joined) if more or isinstance(cell, float) else main

    lines = [f"| {' | '.join(columns)} |", f"|{'---|' * len(columns)}"]
    table = "\n".join(lines + [f"| {' | '.join(map(text, row))} |" for row in rows]) + "\n"
    print(f"\n### {title}\n\n{table}", flush=True)
    marker = f"<!-- table: {title} -->\n"
    for page in (HERE.parent / "docs").glob("*.md"):
        before, found, after = page.read_text().partition(marker)
        if found:
            page.write_text(before + marker + table + re.sub(r"\A(\|.*\n)*", "", after))


def rate(found):
    """A flip rate as a cell."""
    return Estimate(found.rate, found.low, found.high) if found.eligible else None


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
        (folder / "ready").touch()
    return folder / "bin/python"


def peer(name, job):
    """Run a peer's script on a job; return its answer and the wall seconds of the whole process."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.json").write_text(json.dumps(job))
        script = HERE / "peers" / f"run_{name.replace('-', '_')}.py"
        path = os.pathsep.join(map(str, [HERE, HERE.parent / "src"]))
        seconds, _ = timed([peer_python(name), script, folder], PYTHONPATH=path)
        return json.loads(Path(folder, "answer.json").read_text()), seconds
