"""Wall time and peak memory. Cold is an empty cache, with the encoder already downloaded."""

import filecmp
import itertools
import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from common import ARTICLES, HERE, OUT, PAN, PHEME, THREADS, cli, corpus, show, timed
from victims import transformer

from gullible.api.options.parameters import flag_of
from gullible.api.sources.stored import model_state
from gullible.corpus.folds import sample
from gullible.corpus.item import Corpus
from gullible.corpus.splits import split_corpus
from gullible.corpus.writers.export import export
from gullible.detectors.fitting import fit_model
from gullible.detectors.protocol import Training
from gullible.storage.folders import write_state


def cost(measured):
    return f"{measured[0]:.1f} s, {measured[1]:.0f} MB"


def _saved(items, name):
    export(Corpus(items), OUT / name, force=True)
    return OUT / name


def _timings(function, positional, options, cache):
    """The command, and then the function of its name, which finds its work in the cache."""
    words = ["-m", "gullible", function]
    for value in positional:
        words += value if isinstance(value, list) else [value]
    for name, value in options.items():
        words += [flag_of(name)] + [value] * (value is not True)
    keywords = options | ({"levels": [options["levels"]]} if "levels" in options else {})
    call = (
        f"import gullible, json, sys; a, k = json.loads(sys.argv[1]); gullible.{function}(*a, **k)"
    )
    api = ["-c", call, json.dumps([positional, keywords], default=str)]
    return [cost(timed([sys.executable, *way], GULLIBLE_CACHE=cache)) for way in (words, api)]


def _steps(data, work):
    def to(out):
        return {"out": work / out, "force": True}

    model = {"model": work / "model"}
    yield "data", [data], {}
    yield "train", [data], to("model")
    yield "predict", [data], model | to("p.csv")
    yield "evaluate", [data], model
    yield "audit -k 1", [data], model | {"k": 1} | to("run")
    yield "harden", [data], model | to("hard")
    yield "compare", [work / "run", work / "run"], {}
    yield "noise --seeds 1 --levels 0.25", [data], {"seeds": 1, "levels": 0.25, **to("noise")}
    yield "labels", [data], to("labels.csv")


def commands():
    rows = {}
    for data in (_saved(sample(corpus(THREADS).items, 400, 1), "small.jsonl"), PHEME):
        with tempfile.TemporaryDirectory() as work:
            for label, *call in _steps(data, Path(work)):
                rows.setdefault(label, [label]).extend(
                    _timings(label.split()[0], *call, f"{work}/cache")
                )
    again = "API, warm"
    show("Commands", ["command", "400 threads: CLI", again, "PHEME: CLI", again], rows.values())


def paper_commands():
    """`--quick` takes a sample of a fixed size, so these are on one input each."""
    articles = _saved(sample(corpus(ARTICLES).items, 400, 1), "articles.jsonl")
    accounts = _saved(corpus(PAN, "en").items, "accounts.jsonl")
    rows = []
    with tempfile.TemporaryDirectory() as name:
        work, cache = Path(name), f"{name}/cache"

        def add(label, *positional, **options):
            rows.append([label, *_timings(label.split()[0], positional, options, cache)])
            print(*rows[-1], sep="; ", flush=True)

        for paper, data in {"malcom": PHEME, "hdsf-noise": articles, "spreaders": accounts}.items():
            add(f"reproduce {paper} --quick", paper, data, quick=True, out=work / paper, force=True)
        sheet = pl.read_csv(work / "malcom/review-sheet.csv", infer_schema=False)
        guesses = pl.when(pl.col("b").fill_null("") == "").then(pl.lit("human"))
        sheet.with_columns(answer=guesses.otherwise(pl.lit("a"))).write_csv(work / "answers.csv")
        add("review", work / "malcom", [work / "answers.csv"])
        # The weights do not change how long the trees take, so it is barely trained.
        training = Training(split_corpus(corpus(articles), 0).train, settings={"steps": 2})
        write_state(work / "hdsf", model_state(fit_model("hdsf", training), "trees"))
        add("trees --seeds 1", articles, model=work / "hdsf", seeds=1, out=work / "t", force=True)
    show("The papers' commands", ["command", "CLI", "API, again"], rows)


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
                "predict": ["--model", model, *scores],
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
    tfidf = ["audit", PHEME, "--model", f"{HERE / 'victims.py'}:tfidf", "-k", 1]
    jobs = {
        "a short audit: TF-IDF, 50 items": [*tfidf, "--limit", 50],
        "a long audit: the transformer, 150 items": [
            "audit",
            PHEME,
            "--model",
            transformer(OUT),
            "-k",
            1,
            "--limit",
            150,
            "--attacks",
            "search,probes,topical",
        ],
    }
    cli(
        *jobs["a short audit: TF-IDF, 50 items"], "--out", OUT / "jobs-1", "--force"
    )  # warms the cache for both

    def seconds(words, count, out):
        return cli(*words, "--out", OUT / f"jobs-{out}", "--force", "--jobs", count, **threads)[0]

    rows = []
    for name, words in jobs.items():
        one, two = (seconds(words, count, count) for count in (1, 2))
        same = filecmp.cmp(OUT / "jobs-1/report.json", OUT / "jobs-2/report.json", shallow=False)
        with ThreadPoolExecutor() as pool:
            at_once = max(pool.map(partial(seconds, words, 1), "ab"))
        ratios = f"{one / two:.2f}", f"{2 * one / at_once:.2f}"
        rows.append([name, f"{one:.0f} s", f"{two:.0f} s", *ratios, "yes" if same else "no"])
    show(
        "Two workers against one, one thread each",
        ["job", "one", "two", "ratio", "the machine's limit", "same report"],
        rows,
    )
