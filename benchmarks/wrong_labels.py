"""Training through wrong labels, and finding them, beside cleanlab on the same flips."""

import time
from unittest.mock import patch

import numpy as np
from common import ARTICLES, OUT, PHEME, corpus, peer, show
from scipy import sparse
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_limits

from gullible.corpus.item import is_fake
from gullible.corpus.splits import split_corpus
from gullible.detectors.fitting import fit_detector
from gullible.detectors.kernel import system as solver
from gullible.detectors.kernel.post import Post
from gullible.detectors.kernel.smoothing import neighbour_shares, smoothing_matrix
from gullible.detectors.protocol import Training
from gullible.labelling.noise import choose_flips, flipped
from gullible.labelling.suspicion import held_out_logits, noise_rate, suspicion
from gullible.stats import over_seeds
from gullible.text.folding import canonical, folded

LEVELS, SEEDS = (0, 0.1, 0.25, 0.4), (0, 1, 2)
STUDIES = (
    ("PHEME", PHEME, "random"),
    ("PHEME", PHEME, "hardest"),
    ("GossipCop articles", ARTICLES, "random"),
)


def _our_kernel(items, trained):
    """Ridge regression with it is our main head. Only the first `trained` items are neighbours."""
    with patch.object(solver, "MOST_EXACT", len(items)):
        system = solver.KernelSystem(Post.views_for(items), items, Training(items))
    if system.smoothing is None:
        return system.kernel + 1
    train, test = np.split(system.sentences.vectors, [trained])
    shares = neighbour_shares(test @ train.T)
    own = sparse.diags_array(1 - shares.sum(axis=1))
    smoothing = sparse.block_array([[smoothing_matrix(train), None], [shares, own]], format="csr")
    return smoothing @ system.kernel @ smoothing.T + 1


@threadpool_limits.wrap(limits=1)
def noise():
    """Times are CPU seconds on one thread, on both sides."""
    times = {}
    for name, path, kind in STUDIES:
        split, memo = split_corpus(corpus(path), 0), {}
        items = [folded(i.with_comments(()), canonical) for i in (*split.train, *split.test)]
        train = items[: len(split.train)]
        training = Training(train, memo=memo)
        margins, ours, cases = held_out_logits(training), [], []
        for level in LEVELS:
            for seed in SEEDS if level else SEEDS[:1]:
                flips = choose_flips(train, kind, level, seed, margins)
                noisy = flipped(train, flips)
                started = time.process_time()
                detector = fit_detector("post", Training(noisy, memo=memo))
                doubt = suspicion(noisy, detector.out_of_fold)
                ours.append(
                    {
                        "seconds": time.process_time() - started,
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
            kernel=_our_kernel(items, len(train)),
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
