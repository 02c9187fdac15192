"""Wall time and peak memory. Cold is an empty cache, with the encoder already downloaded."""

import itertools
import json
import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import ARTICLES, HERE, OUT, PAN, PHEME, cli, corpus, show, timed

import gullible
from gullible.corpus.export import export
from gullible.corpus.folds import sample
from gullible.corpus.item import Corpus


def cost(measured):
    return f"{measured[0]:.1f} s, {measured[1]:.0f} MB"


def startup():
    commands = {
        "gullible --help": ["-m", "gullible", "--help"],
        "import gullible": ["-c", "import gullible"],
    }
    rows = [
        [name, f"{np.median([timed([sys.executable, *words])[0] for _ in range(9)]):.2f}"]
        for name, words in commands.items()
    ]
    show("Start-up, median of 9", ["command", "seconds"], rows)


def _saved(items, name):
    export(Corpus(items), OUT / name)
    return OUT / name


def _both_ways(function, positional, options, cache):
    """The command from an empty cache, the command again, and then the function of its name."""
    words = [function, *positional]
    for name, value in options.items():
        words += [f"--{name.replace('_', '-')}"] + [value] * (value is not True)
    keywords = {
        name: [float(part) for part in value.split(",")] if name == "levels" else value
        for name, value in options.items()
    }
    call = f"import gullible, json; gullible.{function}(*{json.dumps(list(map(str, positional)))}, **json.loads({json.dumps(keywords, default=str)!r}))"
    cold, warm = (cli(*words, GULLIBLE_CACHE=cache) for _ in range(2))
    return cost(cold), cost(warm), cost(timed([sys.executable, "-c", call], GULLIBLE_CACHE=cache))


def _commands(title, steps_in):
    with tempfile.TemporaryDirectory() as name:
        work, rows = Path(name), []
        steps = steps_in(work, lambda name: {"out": work / name, "force": True})
        for number, (label, (positional, options)) in enumerate(steps.items()):
            rows.append(
                [
                    label,
                    *_both_ways(
                        label.split()[0], positional, options, str(work / f"cache{number}")
                    ),
                ]
            )
    show(title, ["command", "CLI, cold", "CLI, warm", "API, warm"], rows)


def _steps(data, work, to):
    return {
        "data": ([data], {}),
        "train": ([data], to("model")),
        "predict": ([data], {"model": work / "model", **to("p.csv")}),
        "evaluate": ([data], {"model": work / "model"}),
        "audit": ([data], to("run")),
        "harden": ([data], {"model": work / "run/model", **to("hard")}),
        "compare": ([work / "run", work / "run"], {}),
        "noise --seeds 1 --levels 0.25": ([data], {"seeds": 1, "levels": "0.25", **to("noise")}),
        "labels": ([data], to("labels.csv")),
    }


def usual():
    _commands("PHEME", lambda work, to: _steps(PHEME, work, to))


def small():
    data = _saved(sample(corpus(PHEME).items, 600, 1), "small.jsonl")
    _commands("600 threads", lambda work, to: _steps(data, work, to) | {"demo": ([], to("demo"))})


def quick():
    accounts = _saved(sample(corpus(PAN, "en").items, 100, 1), "accounts.jsonl")
    papers = {"malcom": PHEME, "hdsf-noise": ARTICLES, "spreaders": accounts}
    _commands(
        "Quick reproductions",
        lambda work, to: {
            f"reproduce {paper} --quick": ([paper, data], {"quick": True, **to(paper)})
            for paper, data in papers.items()
        },
    )


def training():
    """Single jobs that have targets of their own."""
    with tempfile.TemporaryDirectory() as name:
        work, english, rows = Path(name), corpus(PAN, "en").items, []
        fresh = _saved(
            [
                replace(item, id=f"new{n}", comments=item.comments[::-1])
                for n, item in enumerate(english[:200])
            ],
            "fresh.jsonl",
        )
        fit = cli("train", PAN, "--lang", "en", "--all", "--out", work / "t", GULLIBLE_CACHE=name)
        score = cli(
            "predict", fresh, "--model", work / "t", "--out", work / "t.csv", GULLIBLE_CACHE=name
        )
        rows.append(
            [
                "timeline: train on 300 accounts and score 200",
                cost((fit[0] + score[0], max(fit[1], score[1]))),
            ]
        )
        rows.append(
            [
                "hdsf: 200 steps of 40 articles, whole command",
                cost(
                    cli(
                        "train",
                        ARTICLES,
                        "--detector",
                        "hdsf",
                        "--out",
                        work / "h",
                        GULLIBLE_CACHE=name,
                    )
                ),
            ]
        )
        script = (
            "from common import *\nimport gullible\nfrom gullible.attacks.lab import Lab\nfrom gullible.attacks.malcom.attack import Malcom\n"
            "from gullible.detectors.protocol import Training\ndata = corpus(PHEME)\n"
            "Malcom(Lab(Training([i for i in data.items if i.split == 'train']), gullible.train(data, detector='rnn').model, 2), targets=['real'])"
        )
        rows.append(
            [
                "malcom: an rnn and one generator on PHEME",
                cost(
                    timed([sys.executable, "-c", script], GULLIBLE_CACHE=name, PYTHONPATH=str(HERE))
                ),
            ]
        )
    model, times = gullible.train(corpus(PHEME)).model, []
    for item in corpus(PHEME).items[:51]:
        started = time.perf_counter()
        model([replace(item, text=f"{item.text} {time.time()}")])
        times.append(time.perf_counter() - started)
    show(
        "Single jobs, cold",
        ["job", "cost"],
        [*rows, ["bounded: one new thread, median of 50", f"{1000 * np.median(times[1:]):.0f} ms"]],
    )


def _enlarged(items, times):
    """Synthetic: each further copy has its post's words shuffled, so that no cache or cluster knows it."""
    rng = np.random.default_rng(0)
    yield from items
    for copy, item in itertools.product(range(1, times), items):
        yield replace(
            item,
            id=f"{item.id}-{copy}",
            text=" ".join(rng.permutation(item.text.split())),
            comments=[f"{c} {copy}" for c in item.comments],
        )


def scale():
    costs = {}
    for times in (1, 10):
        data = _saved(list(_enlarged(corpus(PHEME).items, times)), "scaled.jsonl")
        with tempfile.TemporaryDirectory() as name:
            steps = {
                "data": [],
                "train": ["--out", f"{name}/m"],
                "predict": ["--model", f"{name}/m", "--out", f"{name}/p.csv"],
                "audit": ["--out", f"{name}/run"],
            }
            costs[times] = {
                step: cli(step, data, *options, GULLIBLE_CACHE=name)
                for step, options in steps.items()
            }
    rows = [
        [
            step,
            cost(costs[1][step]),
            cost(costs[10][step]),
            f"{costs[10][step][0] / costs[1][step][0]:.1f}",
        ]
        for step in costs[1]
    ]
    show(
        "Ten times PHEME (synthetic copies), in this order on one cache",
        ["command", "6,425 threads", "64,250 threads", "ratio of times"],
        rows,
    )


def stream():
    with tempfile.TemporaryDirectory() as name:
        rows = zip(range(1_000_000), itertools.cycle(corpus(PHEME).items))
        with Path(name, "big.jsonl").open("w") as file:
            file.writelines(
                json.dumps({"id": n, "text": item.text, "comments": item.comments[:5]}) + "\n"
                for n, item in rows
            )
        Path(name, "cheap.py").write_text(
            "def predict(items):\n    return [len(item.comments) / 5 for item in items]\n"
        )
        measured = cli(
            "predict",
            f"{name}/big.jsonl",
            "--model",
            f"{name}/cheap.py:predict",
            "--out",
            f"{name}/p.csv",
        )
    show("predict on a million rows", ["model", "cost"], [["a one-line function", cost(measured)]])


def workers():
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    jobs = {
        "noise study of textcnn": [
            "noise",
            PHEME,
            "--detector",
            "textcnn",
            "--kinds",
            "random",
            "--seeds",
            2,
        ],
        "default audit, warm": ["audit", PHEME],
    }
    gullible.audit(corpus(PHEME), limit=50)
    rows = []
    for name, words in jobs.items():
        one, two = (
            cli(*words, "--out", OUT / "workers", "--force", "--jobs", count, **threads)[0]
            for count in (1, 2)
        )
        rows.append([name, f"{one:.0f} s", f"{two:.0f} s", f"{one / two:.2f}"])
        shutil.rmtree(OUT / "workers")
    show("Two workers against one, one thread each", ["job", "one", "two", "ratio"], rows)
