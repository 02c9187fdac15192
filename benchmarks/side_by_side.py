"""Our attacks beside TextAttack's, in one run."""

import json
import os
import tempfile
from unittest.mock import patch

import numpy as np
from audits import black_box
from common import HERE, OUT, PHEME, cli, corpus, peer, rate, show
from victims import transformer

import gullible
from gullible.stats import proportion

# The recipes that edit words and need no download. LEAP and BadCharacters make several times their calls.
RECIPES = ["DeepWordBugGao2018", "PWWSRen2019", "Pruthi2019"]


def _cases(source, limit):
    """TextAttack starts from CopyCat's comment, in the better of its two places."""
    by_id = {item.id: item for item in corpus(PHEME).items}
    found = gullible.audit(corpus(PHEME), model=source, attacks="copycat", k=1, limit=limit)
    return [
        {
            "item": {f: getattr(by_id[a.id], f) for f in ("id", "text", "comments", "label")},
            "comment": a.added[0],
            "position": a.position,
        }
        for a in found.attempts
        if a.attack == "copycat"
    ]


def _rnn():
    gullible.train(corpus(PHEME), OUT / "rnn", detector="rnn", force=True)
    return str(OUT / "rnn")


def attacks():
    """Both tools see scores alone. Every call of our whole audit counts, and the warm-up with it."""
    victims = {
        "rnn": (_rnn(), 200),
        "scikit-learn": (f"{HERE / 'victims.py'}:tfidf", 150),
        "transformer": (transformer(OUT), 60),
    }
    ours = {
        "default audit": {},
        "`--attacks compose`": {"attacks": "compose"},
        "`--max-calls 2000`": {"max_calls": 2000},
    }
    rows = []
    for name, (source, limit) in victims.items():
        cases = _cases(source, limit)
        theirs = peer("textattack", {"victim": source, "recipes": RECIPES, "cases": cases})[0]
        costs = {
            r: own["queries"] / sum(own["flips"]) for r, own in theirs.items() if any(own["flips"])
        }
        cheapest = min(costs, key=costs.get)
        strongest = max(costs, key=lambda recipe: (sum(theirs[recipe]["flips"]), -costs[recipe]))
        for recipe in dict.fromkeys([cheapest, strongest]):
            flips, calls = proportion(np.array(theirs[recipe]["flips"])), theirs[recipe]["queries"]
            rows.append(
                [
                    f"{name}, {len(cases)} items",
                    f"TextAttack's {recipe}",
                    flips,
                    calls,
                    round(costs[recipe]),
                    "",
                ]
            )
        for label, options in ours.items():
            model = black_box(gullible.load(source))
            found = gullible.audit(corpus(PHEME), model=model, k=1, limit=limit, **options)
            cost = found.calls / found.worst_case[1].flipped
            rows.append(
                [
                    "",
                    label,
                    rate(found.worst_case[1]),
                    found.calls,
                    round(cost),
                    f"{costs[cheapest] / cost:.1f}",
                ]
            )
    columns = ["victim", "attack", "flip rate", "calls", "calls a flip", "times fewer"]
    show("Calls against TextAttack", columns, rows)


def cold():
    """From an empty cache to the last flip on all of the test part, with the same trained rnn."""
    source, rows = _rnn(), []
    for label, options in {
        "gullible audit": [],
        "with `--attacks compose`": ["--attacks", "compose"],
    }.items():
        with tempfile.TemporaryDirectory() as cache:
            command = ["audit", PHEME, "--model", source, "-k", 1, "--out", OUT / "cold", "--force"]
            seconds, _ = cli(*command, *options, GULLIBLE_CACHE=cache)
        report = json.loads((OUT / "cold/report.json").read_text())
        rows.append((label, report["worst_case"]["1"]["flipped"], seconds))
    job = {"victim": source, "recipes": ["PWWSRen2019"], "cases": _cases(source, None)}
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, GULLIBLE_CACHE=cache):
        answer, seconds = peer("textattack", job)
    rows.append(("TextAttack's PWWS", sum(answer["PWWSRen2019"]["flips"]), seconds))
    show(
        "The whole cold command",
        ["command", "flips", "seconds", "flips a second"],
        [[n, f, f"{s:.0f}", f"{f / s:.1f}"] for n, f, s in rows],
    )
