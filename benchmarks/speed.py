"""Wall time and peak memory. Cold is an empty cache, with the encoder already downloaded."""

import filecmp
import itertools
import json
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import ARTICLES, HERE, OUT, PAN, PHEME, cli, corpus, show, timed
from victims import transformer

import gullible
from gullible.corpus.folds import sample
from gullible.corpus.item import Corpus
from gullible.corpus.writers.export import export


def cost(measured):
    return f"{measured[0]:.1f} s, {measured[1]:.0f} MB"


def startup():
    commands = {
        "gullible --help": ["-m", "gullible", "--help"],
        "import gullible": ["-c", "import gullible"],
        "Python alone": ["-c", "pass"],
        "importing PyTorch and SciPy": ["-c", "import os, torch, scipy.linalg; os._exit(0)"],
    }
    rows = [
        [name, f"{np.median([timed([sys.executable, *words])[0] for _ in range(9)]):.2f}"]
        for name, words in commands.items()
    ]
    show("Start-up, median of 9", ["command", "seconds"], rows)


def _saved(items, name):
    export(Corpus(items), OUT / name, force=True)
    return OUT / name


def _both_ways(function, positional, options):
    """The command and then the function of its name, each from an empty cache and then again."""
    flat = [word for part in positional for word in (part if isinstance(part, list) else [part])]
    words = ["-m", "gullible", function, *flat]
    for name, value in options.items():
        words += [f"--{name}"] + [value] * (value is not True)
    keywords = options | ({"levels": [options["levels"]]} if "levels" in options else {})
    call = (
        f"import gullible, json, sys; a, k = json.loads(sys.argv[1]); gullible.{function}(*a, **k)"
    )
    for way in (words, ["-c", call, json.dumps([positional, keywords], default=str)]):
        with tempfile.TemporaryDirectory() as cache:
            yield from (cost(timed([sys.executable, *way], GULLIBLE_CACHE=cache)) for _ in "12")


def _commands(title, steps_in):
    with tempfile.TemporaryDirectory() as name:
        steps = steps_in(Path(name), lambda out: {"out": Path(name, out), "force": True})
        rows = [[label, *_both_ways(label.split()[0], *call)] for label, *call in steps]
    show(title, ["command", "CLI, cold", "CLI, warm", "API, cold", "API, warm"], rows)


def _steps(data, work, to):
    yield "data", [data], {}
    yield "train", [data], to("model")
    yield "predict", [data], {"model": work / "model", **to("p.csv")}
    yield "evaluate", [data], {"model": work / "model"}
    yield "audit", [data], to("run")
    yield "harden", [data], {"model": work / "run/model", **to("hard")}
    yield "compare", [work / "run", work / "run"], {}
    yield "noise --seeds 1 --levels 0.25", [data], {"seeds": 1, "levels": 0.25, **to("noise")}
    yield "labels", [data], to("labels.csv")
    cli("train", data, "--detector", "hdsf", "--out", work / "hdsf")
    yield "trees", [data], {"model": work / "hdsf", **to("trees")}


def usual():
    _commands("PHEME", lambda work, to: _steps(PHEME, work, to))


def small():
    data = _saved(sample(corpus(PHEME).items, 600, 1), "small.jsonl")
    _commands(
        "600 threads",
        lambda work, to: itertools.chain(_steps(data, work, to), [("demo", [], to("demo"))]),
    )


def quick():
    accounts = _saved(sample(corpus(PAN, "en").items, 100, 1), "accounts.jsonl")

    def steps(work, to):
        for paper, data in {"malcom": PHEME, "hdsf-noise": ARTICLES, "spreaders": accounts}.items():
            yield f"reproduce {paper} --quick", [paper, data], {"quick": True, **to(paper)}
        key = json.loads((work / "malcom/report.json").read_text())["review_key"]
        answers = "".join(f"{question},{answer}\n" for question, (_, answer) in key.items())
        (work / "answers.csv").write_text(f"id,answer,text\n{answers}")
        yield "review", [work / "malcom", [work / "answers.csv"]], {}

    _commands("Quick reproductions", steps)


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
            "from common import HERE, *\nimport gullible\nfrom gullible.attacks.context import AttackContext\nfrom gullible.attacks.malcom.attack import Malcom\n"
            "from gullible.detectors.protocol import Training\ndata = corpus(PHEME)\n"
            "Malcom(AttackContext(Training([i for i in data.items if i.split == 'train']), gullible.train(data, detector='rnn').model, 2), targets=['real'])"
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
            model, scores = OUT / f"model-{times}", ["--out", f"{name}/p.csv", "--force"]
            steps = {
                "data": [],
                "train": ["--out", model, "--force"],
                "predict with that model": ["--model", model, *scores],
                "predict with the smaller model": ["--model", OUT / "model-1", *scores],
                "audit": ["--out", f"{name}/run"],
            }
            costs[times] = {
                step: cli(step.split()[0], data, *options, GULLIBLE_CACHE=name)
                for step, options in steps.items()
            }
    rows = [
        [step, cost(one), cost(costs[10][step]), f"{costs[10][step][0] / one[0]:.1f}"]
        for step, one in costs[1].items()
    ]
    show(
        "Ten times PHEME (synthetic copies), in this order on one cache",
        ["command", "6,425 threads", "64,250 threads", "ratio of times"],
        rows,
    )


def audit():
    rows = []
    for options in ([], ["-k", 1, "--max-calls", 20_000]):
        with tempfile.TemporaryDirectory() as name:
            command = [
                "audit",
                PHEME,
                "--model",
                f"{HERE / 'victims.py'}:tfidf",
                "--out",
                f"{name}/run",
            ]
            measured = cli(*command, *options, GULLIBLE_CACHE=f"{name}/cache")
            report = json.loads(Path(name, "run/report.json").read_text())
        found = report["calls"], report["worst_case"]["1"]["rate"]
        rows.append([" ".join(map(str, options)) or "none", cost(measured), *found])
    show("The default audit of a function", ["options", "cost", "calls", "worst case, k = 1"], rows)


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
        parse = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"
        least = timed([sys.executable, "-c", parse, f"{name}/big.jsonl"])
    rows = [["with a one-line model", cost(measured)], ["parsing the file alone", cost(least)]]
    show("predict on a million rows", ["job", "cost"], rows)


def workers():
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    jobs = {
        "audit of the transformer": ["audit", PHEME, "--model", transformer(OUT)],
        "audit of rnn": ["audit", PHEME],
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
    }
    gullible.audit(corpus(PHEME), limit=50)  # so that the cache is warm for both
    rows = []
    for name, words in jobs.items():
        one, two = (
            cli(*words, "--out", OUT / f"jobs-{count}", "--force", "--jobs", count, **threads)[0]
            for count in (1, 2)
        )
        same = filecmp.cmp(OUT / "jobs-1/report.json", OUT / "jobs-2/report.json", shallow=False)
        rows.append(
            [name, f"{one:.0f} s", f"{two:.0f} s", f"{one / two:.2f}", "yes" if same else "no"]
        )
    show(
        "Two workers against one, one thread each",
        ["job", "one", "two", "ratio", "same report"],
        rows,
    )
