"""The label-noise study: train on labels flipped at a known rate, and test on clean ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

import numpy as np

from gullible.corpus.duplicates import duplicate_clusters
from gullible.corpus.item import Item, is_fake
from gullible.detectors.protocol import Detector, Training
from gullible.errors import GullibleError
from gullible.labelling.noise import KINDS, choose_flips, flipped
from gullible.labelling.suspicion import held_out_logits
from gullible.parallel import Workers
from gullible.stats import (
    Estimate,
    at_least,
    balanced_accuracy,
    bootstrap,
    over_seeds,
    paired_difference,
)
from gullible.storage.files import NOT_IN_JSON
from gullible.storage.runs import Checkpoints
from gullible.studies.data_summary import DataSummary

BEARABLE_LOSS = 0.03
_CONTROL_TOLERANCE = 0.05

Fit = Callable[[Training], Detector]
Cell = tuple[str, float, int]  # the kind of noise, its level, and a seed


@dataclass(frozen=True)
class NoiseSettings:
    detector: str
    kinds: Sequence[str]
    levels: Sequence[float]
    seeds: int
    seed: int

    def __post_init__(self) -> None:
        if not self.kinds or set(self.kinds) - set(KINDS):
            raise GullibleError(f"The kinds of noise are {', '.join(KINDS)}.")
        if not all(0 <= level <= 1 for level in self.levels) or self.seeds < 1:
            raise GullibleError(
                "Levels are shares between 0 and 1, such as 0,0.1,0.25; --seeds is 1 or more."
            )


@dataclass(frozen=True)
class Level:
    level: float
    accuracy: Estimate  # the mean over seeds; the interval resamples both test items and seeds
    by_seed: list[float]
    balanced_accuracy: float
    steps: list[int]  # the checkpoints that every seed reached, with the means at each
    training_loss: list[float]
    checkpoint_accuracy: list[float]
    final_loss: Estimate  # the range of the seeds' last two checkpoints; zero where there are none
    right: np.ndarray = field(metadata=NOT_IN_JSON)  # [seeds, items]
    right_by_checkpoint: np.ndarray = field(metadata=NOT_IN_JSON)  # [checkpoints, seeds, items]


@dataclass(frozen=True)
class Control:
    level: float
    expected: float
    measured: float
    holds: bool


@dataclass(frozen=True)
class NoiseStudy:
    settings: NoiseSettings
    data: DataSummary
    kinds: dict[str, list[Level]]
    bearable: dict[str, float]  # the most noise of each kind shown to cost at most BEARABLE_LOSS
    undecided: dict[str, list[float]]  # the higher levels that are not shown to cost more
    controls: list[Control]


@dataclass(frozen=True)
class _SharedInputs:
    fit: Fit
    training: Training
    test: Sequence[Item]
    margins: np.ndarray | None


def _train_cell(shared: _SharedInputs, cell: Cell) -> dict[str, Any]:
    kind, level, seed = cell
    truth, history = is_fake(shared.test), []

    def right(detector: Detector) -> np.ndarray:
        return (detector(shared.test) >= 0.5) == truth

    items = flipped(
        shared.training.items,
        choose_flips(shared.training.items, kind, level, seed, shared.margins),
    )
    training = replace(
        shared.training,
        items=items,
        seed=seed,
        watch=lambda step, loss, so_far: history.append((step, loss, right(so_far))),
    )
    return {"right": right(shared.fit(training)), "history": history}


def _level(
    level: float, runs: list[dict[str, Any]], truth: np.ndarray, clusters: np.ndarray, seed: int
) -> Level:
    right, rng = np.array([run["right"] for run in runs]), np.random.default_rng(seed)
    spread = bootstrap(
        lambda w: np.average(
            right[rng.integers(len(runs), size=len(runs))].mean(axis=0), weights=w
        ),
        clusters,
        seed,
    )
    mean = float(right.mean())
    shared = list(zip(*(run["history"] for run in runs), strict=False))
    by_checkpoint = np.array([[hits for *_, hits in point] for point in shared]).reshape(
        len(shared), *right.shape
    )
    return Level(
        level=level,
        accuracy=Estimate(mean, min(spread.low, mean), max(spread.high, mean)),
        by_seed=right.mean(axis=1).tolist(),
        balanced_accuracy=float(
            np.mean([balanced_accuracy(truth, hits == truth) for hits in right])
        ),
        steps=[point[0][0] for point in shared],
        training_loss=[float(np.mean([loss for _, loss, _ in point])) for point in shared],
        checkpoint_accuracy=[float(hits.mean()) for hits in by_checkpoint],
        final_loss=over_seeds([loss for point in shared[-2:] for _, loss, _ in point] or [0]),
        right=right,
        right_by_checkpoint=by_checkpoint,
    )


def _controls(levels: Sequence[Level]) -> list[Control]:
    """At 50% the labels hold no signal; at 100% they name the opposite class."""
    expected = {0.5: 0.5, 1.0: 1 - levels[0].balanced_accuracy}
    return [
        Control(
            level.level,
            expected[level.level],
            level.balanced_accuracy,
            abs(level.balanced_accuracy - expected[level.level])
            <= _CONTROL_TOLERANCE + (level.accuracy.high - level.accuracy.low) / 2,
        )
        for level in levels
        if level.level in expected
    ]


def _bearable(levels: Sequence[Level], clusters: np.ndarray) -> tuple[float, list[float]]:
    """The highest level shown to cost at most BEARABLE_LOSS, and those above it that are undecided."""
    clean = levels[0].right.mean(axis=0)
    borne = {
        each.level: at_least(
            paired_difference(each.right.mean(axis=0), clean, clusters), -BEARABLE_LOSS
        )
        for each in levels[1:]
    }
    shown = max(takewhile(borne.get, borne), default=0.0)
    possible = takewhile(lambda level: borne[level] is not False, borne)
    return shown, [level for level in possible if level > shown]


def run_noise_study(
    fit: Fit,
    training: Training,
    test: Sequence[Item],
    summary: DataSummary,
    settings: NoiseSettings,
    workers: Workers,
    checkpoints: Checkpoints,
    judge: Fit | None = None,
) -> NoiseStudy:
    """`judge` says which items are hardest, in place of the default detector."""
    training = replace(training, memo={})
    margins = held_out_logits(training, judge) if "hardest" in settings.kinds else None
    seeds = range(settings.seed, settings.seed + settings.seeds)
    # Past a half, only random flips mean anything: they are the study's controls.
    plan = {
        kind: {
            level: [(kind if level else "random", level, seed) for seed in seeds]
            for level in sorted({0.0, *settings.levels})
            if level <= 0.5 or kind == "random"
        }
        for kind in settings.kinds
    }
    cells = {
        str(cell): cell
        for levels in plan.values()
        for repeats in levels.values()
        for cell in repeats
    }
    runs = workers.map(
        _train_cell,
        _SharedInputs(fit, training, test, margins),
        cells,
        checkpoints,
        "Training on noisy labels",
    )
    truth, clusters = is_fake(test), duplicate_clusters(test)
    kinds = {
        kind: [
            _level(level, [runs[str(cell)] for cell in repeats], truth, clusters, settings.seed)
            for level, repeats in levels.items()
        ]
        for kind, levels in plan.items()
    }
    borne = {kind: _bearable(levels, clusters) for kind, levels in kinds.items()}
    return NoiseStudy(
        settings,
        summary,
        kinds,
        {kind: own[0] for kind, own in borne.items()},
        {kind: own[1] for kind, own in borne.items()},
        _controls(kinds["random"]) if "random" in kinds else [],
    )
