"""Our search beside TextAttack, in one run."""

import json
import os
import tempfile
import time
from unittest.mock import patch

import numpy as np
from common import HERE, OUT, PHEME, cli, corpus, peer, show
from victims import transformer

import gullible
from gullible.attacks import build_attack
from gullible.attacks.lab import Lab
from gullible.attacks.plans import run_attack
from gullible.corpus.folds import sample
from gullible.corpus.splits import split_corpus
from gullible.detectors.protocol import Training
from gullible.stats import proportion

# The recipes for classifiers that need no download. The rest fetch embeddings, taggers or language models.
RECIPES = ["DeepWordBugGao2018", "PWWSRen2019", "Pruthi2019"]
_KINDS = ("invisible", "deletions", "reorderings")  # its homoglyph table is missing from the wheel
RECIPES += ["LEAP2023", *(f"BadCharacters2021 {kind}" for kind in _KINDS)]


class Stopwatch:
    def __init__(self, detector):
        self.detector, self.seconds = detector, 0.0

    def __call__(self, items):
        started = time.perf_counter()
        scores = self.detector(items)
        self.seconds += time.perf_counter() - started
        return scores


def _cases(items, attempts):
    """TextAttack starts from CopyCat's comment, in the better of its two places."""
    fields = ("id", "text", "comments", "label")
    return [
        {
            "item": {f: getattr(item, f) for f in fields},
            "comment": a.added[0],
            "position": a.position,
        }
        for item, a in zip(items, attempts, strict=True)
    ]


def _contest(source, split, limit):
    model, tested = gullible.load(source), sample(split.test, limit, 0)
    items = [
        item
        for item, verdict in zip(tested, model.verdicts(tested), strict=True)
        if verdict == item.label
    ]
    before, lab, watch = (
        model(items).tolist(),
        Lab(Training(split.train), model, 32),
        Stopwatch(model.detector),
    )
    started = time.perf_counter()
    search = build_attack("search", lab)
    prepared = time.perf_counter()
    ours = run_attack("search", search, watch, items, before, [1], 32, model.rule)
    seconds = time.perf_counter() - prepared
    copied = run_attack(
        "copycat", build_attack("copycat", lab), model.detector, items, before, [1], 2, model.rule
    )
    results = {
        "search": {
            "flips": [a.flipped for a in ours],
            "queries": sum(a.queries for a in ours),
            "seconds": seconds,
        }
    }
    job = {"victim": source, "recipes": RECIPES, "cases": _cases(items, copied)}
    results |= peer("textattack", job)[0]
    note = f"{len(items)} items; set-up {prepared - started:.1f} s and {lab.queries} queries; {1000 * (seconds - watch.seconds) / len(items):.2f} ms an item outside the model"
    return results, note


def attacks():
    data = corpus(PHEME)
    split = split_corpus(data, 0)
    gullible.train(data, OUT / "rnn", detector="rnn", force=True)
    gullible.audit(data, model=OUT / "rnn", limit=50)  # so that the cache is warm for every victim
    victims = {
        "rnn": (str(OUT / "rnn"), 200),
        "scikit-learn": (f"{HERE / 'victims.py'}:tfidf", 150),
        "transformer": (transformer(OUT), 60),
    }
    for name, (source, limit) in victims.items():
        results, note = _contest(source, split, limit)
        rows = [
            [
                attack,
                proportion(np.array(r["flips"])),
                f"{r['queries'] / len(r['flips']):.1f}",
                f"{r['queries'] / sum(r['flips']):.0f}" if any(r["flips"]) else None,
                f"{sum(r['flips']) / r['seconds']:.2f}",
            ]
            for attack, r in results.items()
        ]
        show(
            f"{name}: {note}",
            ["attack", "flip rate", "queries an item", "queries a flip", "flips a second"],
            rows,
        )
    _whole_command(split)


def _whole_command(split):
    """From an empty cache to the last flip on all of the test part, with the same trained rnn."""
    with tempfile.TemporaryDirectory() as cache:
        seconds, _ = cli(
            "audit",
            PHEME,
            "--model",
            OUT / "rnn",
            "--attacks",
            "search",
            "-k",
            1,
            "--out",
            OUT / "cold",
            "--force",
            GULLIBLE_CACHE=cache,
        )

    flips = json.loads((OUT / "cold/report.json").read_text())["attacks"]["search"]["1"]["flipped"]
    copied = [
        a
        for a in gullible.audit(corpus(PHEME), model=OUT / "rnn", attacks="copycat", k=1).attempts
        if a.attack == "copycat"
    ]
    by_id = {item.id: item for item in split.test}
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, GULLIBLE_CACHE=cache):
        job = {
            "victim": str(OUT / "rnn"),
            "recipes": ["PWWSRen2019"],
            "cases": _cases([by_id[a.id] for a in copied], copied),
        }
        answer, their_seconds = peer("textattack", job)
    rows = [
        ("gullible audit", flips, seconds),
        ("TextAttack PWWS", sum(answer["PWWSRen2019"]["flips"]), their_seconds),
    ]
    show(
        "The whole cold command",
        ["command", "flips", "seconds", "flips a second"],
        [[n, f, f"{s:.0f}", f"{f / s:.1f}"] for n, f, s in rows],
    )
