"""Training through wrong labels, and finding them, beside cleanlab on the same flips."""

import time
from unittest.mock import patch

import numpy as np
from common import ARTICLES, OUT, PHEME, corpus, peer, show
from sklearn.metrics import average_precision_score

from gullible.corpus.item import is_fake
from gullible.corpus.splits import split_corpus
from gullible.detectors.fitting import fit_detector
from gullible.detectors.kernel import system as solver
from gullible.detectors.kernel.post import Post
from gullible.detectors.protocol import Training
from gullible.labelling.noise import choose_flips, flipped
from gullible.labelling.suspicion import held_out_logits, noise_rate, suspicion
from gullible.stats import over_seeds

LEVELS, SEEDS = (0, 0.1, 0.25, 0.4), (0, 1, 2)
STUDIES = (
    ("PHEME", PHEME, "random"),
    ("PHEME", PHEME, "hardest"),
    ("GossipCop articles", ARTICLES, "random"),
)


def _our_kernel(items):
    """Ridge regression with it is our model."""
    with patch.object(solver, "MOST_EXACT", len(items)):
        return solver.system_of(Post.views_for(items), Training(items)).sampled.kernel + 1


def noise():
    times = {}
    for name, path, kind in STUDIES:
        split, memo = split_corpus(corpus(path), 0), {}
        items, training = [*split.train, *split.test], Training(split.train, memo=memo)
        margins, ours, cases = held_out_logits(training), [], []
        for level in LEVELS:
            for seed in SEEDS if level else SEEDS[:1]:
                flips = choose_flips(split.train, kind, level, seed, margins)
                noisy = flipped(split.train, flips)
                started = time.perf_counter()
                detector = fit_detector("post", Training(noisy, memo=memo))
                doubt = suspicion(noisy, detector.out_of_fold)
                ours.append(
                    {
                        "seconds": time.perf_counter() - started,
                        "called": detector(split.test) >= 0.5,
                        "doubt": doubt,
                        "rate": noise_rate(noisy, detector.out_of_fold).value,
                    }
                )
                cases.append(
                    {
                        "level": level,
                        "flips": flips.tolist(),
                        "labels": is_fake(noisy).tolist(),
                        "penalty": detector.config["penalty"],
                    }
                )
        np.savez(
            OUT / "features.npz",
            vectors=training.encoder.encode([item.content for item in items]),
            kernel=_our_kernel(items),
        )
        answers = peer("cleanlab", {"features": str(OUT / "features.npz"), "cases": cases})[0]
        systems, truth = {"Gullible": ours, **answers}, is_fake(split.test)

        def row(label, results, measure, cases=cases):
            values = [
                [
                    measure(result, case)
                    for result, case in zip(results, cases, strict=True)
                    if case["level"] == level
                ]
                for level in LEVELS
            ]
            return [
                label,
                *(
                    None if own[0] is None else over_seeds(own) if len(own) > 1 else float(own[0])
                    for own in values
                ),
            ]

        rows = [
            row(
                f"accuracy: {system}",
                results,
                lambda r, c, truth=truth: np.mean(r["called"] == truth),
            )
            for system, results in systems.items()
        ]
        rows += [
            row(
                f"average precision: {system}",
                results,
                lambda r, c: (
                    average_precision_score(c["flips"], r["doubt"]) if c["level"] else None
                ),
            )
            for system, results in systems.items()
        ]
        show(
            f"{name}, {kind} flips",
            ["labels flipped", *(f"{level:.0%}" for level in LEVELS)],
            [*rows, row("estimated noise rate", ours, lambda r, c: r["rate"])],
        )
        for system, results in systems.items():
            seconds = [result["seconds"] for result in results]
            spread = f"{np.median(seconds):.2f} ({min(seconds):.2f} to {max(seconds):.2f})"
            times.setdefault(system, []).append(spread)
    show(
        "Seconds to rank the labels and fit a model, from ready features",
        ["system", *(f"{name}, {kind}" for name, _, kind in STUDIES)],
        [[system, *spreads] for system, spreads in times.items()],
    )
