"""The label-noise study of HDSF: its protocol, its Figures 3 and 4, and its observations."""

import math
from functools import partial
from itertools import pairwise

import numpy as np

from gullible.corpus.folds import Split, sample
from gullible.corpus.splits import split_corpus
from gullible.detectors.fitting import fit_detector
from gullible.detectors.neural.hdsf import AS_PUBLISHED
from gullible.detectors.protocol import Training
from gullible.papers.result import Claim, Reproduction, Request
from gullible.seeds import rng_for
from gullible.stats import Estimate, all_hold, at_least, exceeds, paired_difference, proportion
from gullible.studies.data_summary import DataSummary
from gullible.studies.figures import Cell, Chart, Series, Table, WithPublished
from gullible.studies.noise import Level, NoiseSettings, run_noise_study

_LEVELS = (0.0, 0.25, 0.5, 0.75, 1.0)
_PAPER_TEST = 134
_SAMPLES = 1000
_SAME = 0.02
_DEPARTURES = (
    "The paper's corpus cannot be had, so no figure here is like for like with its .822.",
    "The paper ran HDSF's public code, which never uses its LSTM's outputs, reads half of the training set and does not train its embeddings. This is the model as its authors describe it.",
    "Word vectors are 100 principal components of the sentence encoder's, not word2vec. An article is read to 48 sentences of 48 tokens.",
    "A seventh of the train part, with labels as noisy as the rest, chooses the checkpoint. The paper does not say what did.",
    "Accuracy is given on the whole test part, as well as on samples of 134 items.",
)


def _spread(values: np.ndarray) -> Estimate:
    return Estimate(float(values.mean()), *np.quantile(values, [0.025, 0.975]).tolist())


def _within(change: Estimate, most: float) -> bool | None:
    return all_hold([at_least(change, -most), exceeds(Estimate(most, most, most), change)])


def _claims(levels: dict[float, Level], samples: np.ndarray) -> list[Claim]:
    loss = {level: found.final_loss for level, found in levels.items()}
    losses = ", ".join(f"{value.value:.2f} at {level:.0%}" for level, value in loss.items())
    peak = max(loss, key=lambda level: loss[level].value)
    rises = all_hold(exceeds(b, a) for a, b in pairwise(loss.values()))
    first, *later = levels[0].right_by_checkpoint.mean(axis=1)
    drift = [paired_difference(each, first) for each in later]
    accuracy = {level: found.accuracy for level, found in levels.items()}
    clean = levels[0].right_by_checkpoint[:, 0][:, samples].mean(axis=2)

    def beats_clean(level: float) -> Claim:
        wins = levels[level].right_by_checkpoint[:, 0][:, samples].mean(axis=2) > clean
        return Claim(
            f"Training with {level:.0%} noise beats clean training",
            exceeds(accuracy[level], accuracy[0]),
            f"{accuracy[level]} against {accuracy[0]}. On a sample of {samples.shape[1]} items it seems to, at some checkpoint, {wins.any(axis=0).mean():.0%} of the time",
        )

    return [
        Claim(
            "Clean labels give a lower training loss than 25%, 50% or 75% noise",
            all_hold(exceeds(loss[level], loss[0]) for level in (0.25, 0.5, 0.75)),
            losses,
        ),
        Claim(
            "The loss does not keep rising with the noise",
            None if rises is None else not rises,
            f"it is highest at {peak:.0%}: {losses}",
        ),
        Claim(
            "75% and 100% noise cut accuracy sharply",
            all_hold(exceeds(accuracy[0], accuracy[level]) for level in (0.75, 1)),
            f"{accuracy[0.75]} and {accuracy[1]}, against {accuracy[0]}",
        ),
        beats_clean(0.25),
        beats_clean(0.5),
        Claim(
            f"With clean labels, accuracy stays within {_SAME:.0%} of the first checkpoint's",
            all_hold(_within(change, _SAME) for change in drift) if drift else None,
            f"from {min(levels[0].checkpoint_accuracy):.3f} to {max(levels[0].checkpoint_accuracy):.3f}",
        ),
    ]


def reproduce(request: Request) -> Reproduction:
    split = split_corpus(request.corpus, request.seed, test=request.test)
    train, test = (
        sample(items, most if request.quick else None, request.seed)
        for items, most in ((split.train, 700), (split.test, 200))
    )
    about = DataSummary.of(request.corpus, Split(train, test, split.method))
    settings = AS_PUBLISHED | ({"steps": 30} if request.quick else {})
    study = run_noise_study(
        partial(fit_detector, "hdsf"),
        Training(train, request.seed, request.encoder, settings=settings),
        test,
        about,
        NoiseSettings("hdsf", ["random"], _LEVELS, request.seeds, request.seed),
        request.workers,
        request.checkpoints,
    )
    levels, rng = (
        {level.level: level for level in study.kinds["random"]},
        rng_for(request.seed, "samples"),
    )
    # A small test part is repeated: samples that were most of it would all be alike.
    population = np.tile(np.arange(len(test)), math.ceil(10 * _PAPER_TEST / len(test)))
    samples = np.array([rng.permutation(population)[:_PAPER_TEST] for _ in range(_SAMPLES)])
    rows: list[list[Cell]] = [
        [
            f"{level:.0%}",
            found.accuracy if level else WithPublished(found.accuracy, ".822, on other data"),
            _spread(found.right[0][samples].mean(axis=1)),
            found.training_loss[-1],
        ]
        for level, found in levels.items()
    ]
    controls = [
        Claim(
            f"Control: {c.level:.0%} noise gives a balanced accuracy near {c.expected:.2f}",
            c.holds,
            f"{c.measured:.3f}",
        )
        for c in study.controls
    ]
    named = {f"{level:.0%} noise": found for level, found in levels.items()}
    charts = [
        Chart(
            "Figure 3: training loss",
            "step",
            "loss",
            [Series(n, f.steps, f.training_loss) for n, f in named.items()],
            shares=False,
        ),
        Chart(
            "Figure 4: on the whole test part",
            "step",
            "accuracy",
            [
                Series(
                    n, f.steps, [proportion(hits.mean(axis=0)) for hits in f.right_by_checkpoint]
                )
                for n, f in named.items()
            ],
        ),
        Chart(
            f"Figure 4: on samples of {_PAPER_TEST} items",
            "step",
            "accuracy",
            [
                Series(
                    n,
                    f.steps,
                    [_spread(hits[0][samples].mean(axis=1)) for hits in f.right_by_checkpoint],
                )
                for n, f in named.items()
            ],
        ),
    ]
    table = Table(
        "Accuracy by noise level",
        [
            "labels flipped",
            "whole test part",
            f"95% of samples of {_PAPER_TEST}",
            "final training loss",
        ],
        rows,
    )
    title = "Testing the robustness of a BiLSTM-based structural story classifier"
    return Reproduction(
        title,
        about,
        request.seeds,
        request.quick,
        _claims(levels, samples) + controls,
        [table],
        charts,
        _DEPARTURES,
    )
