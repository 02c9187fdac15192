"""The page of a label-noise study."""

from collections.abc import Iterator

from gullible.labelling.noise import KINDS
from gullible.report.page import Page, Section, Tile, count, listed, percent, share
from gullible.report.pages.scores import data_lines
from gullible.studies.figures import Cell, Chart, Series, Table
from gullible.studies.noise import BEARABLE_LOSS, NoiseStudy

_CONTROLS = {0.5: "half-flipped labels say nothing", 1.0: "all-flipped labels swap the classes"}


def _training(result: NoiseStudy) -> list[Section]:
    charts = []
    for kind, levels in result.kinds.items():
        named = {f"{level.level:.0%} noise": level for level in levels if level.steps}
        if named:
            charts.append(
                Chart(
                    f"Training loss, {kind}",
                    "step",
                    "loss",
                    [Series(n, v.steps, v.training_loss) for n, v in named.items()],
                    shares=False,
                )
            )
            charts.append(
                Chart(
                    f"Accuracy by checkpoint, {kind}",
                    "step",
                    "accuracy",
                    [Series(n, v.steps, v.checkpoint_accuracy) for n, v in named.items()],
                )
            )
    text = "Means over seeds, up to the first that stopped. Checkpoints are chosen on noisy labels, never on the test part."
    return [Section("During training", [text], charts=charts, brief=False)] if charts else []


def _headline(result: NoiseStudy) -> str:
    name, (kind, bearable) = result.settings.detector, next(iter(result.bearable.items()))
    if bearable:
        return f"The detector {name} can bear {bearable:.0%} of its training labels being wrong ({kind} noise)."
    if len(levels := result.kinds[kind]) < 2:
        return f"The detector {name} was trained with clean labels only."
    verb = "is not shown to bear" if levels[1].level in result.undecided[kind] else "cannot bear"
    return f"The detector {name} {verb} {levels[1].level:.0%} of its training labels being wrong ({kind} noise)."


def _meaning(result: NoiseStudy) -> Iterator[str]:
    kind, (clean, *_) = next(iter(result.kinds.items()))
    yield (
        f"With clean labels it is right on {percent(clean.accuracy.value)}. To bear a level of noise is to lose at most "
        f"{100 * BEARABLE_LOSS:.0f} points of that, at the worse end of the 95% interval. Test labels stay clean."
    )
    if undecided := result.undecided[kind]:
        levels = listed([f"{level:.0%}" for level in undecided])
        yield f"With {count(clean.right.shape[1], 'test item')}, the interval is too wide to tell whether it bears {levels}."


def noise_page(result: NoiseStudy) -> Page:
    levels = sorted({level.level for own in result.kinds.values() for level in own})
    found = {
        (k, level.level): share(level.accuracy) for k, own in result.kinds.items() for level in own
    }
    rows: list[list[Cell]] = [
        [f"{level:.0%}", *(found.get((k, level)) for k in result.kinds)] for level in levels
    ]
    series = [
        Series(k, [100 * level.level for level in own], [level.accuracy for level in own])
        for k, own in result.kinds.items()
    ]
    controls = {
        f"The {c.level:.0%} control {'holds' if c.holds else 'fails'}: {_CONTROLS[c.level]}, so balanced accuracy should be near {percent(c.expected)}. It is {percent(c.measured)}.": c.holds
        for c in result.controls
    }
    failed = [
        f"{text} Use more seeds; if it persists, check that the training function uses the labels it is given."
        for text, holds in controls.items()
        if not holds
    ]
    legend = {kind: f"flips {KINDS[kind]}" for kind in result.kinds}
    accuracy = Section(
        "Accuracy by noise level",
        [
            f"The mean of {count(result.settings.seeds, 'seed')}, with a 95% interval over seeds and test items."
        ],
        [Table("", ["labels flipped", *result.kinds], rows)],
        [Chart("Accuracy by noise level", "labels flipped, %", "accuracy", series)],
        legend=legend,
    )
    return Page(
        f"label noise and {result.settings.detector}",
        _headline(result),
        [*_meaning(result), *(text for text, holds in controls.items() if holds)],
        failed,
        [
            Tile(f"{level:.0%}", f"{kind} noise is borne")
            for kind, level in result.bearable.items()
            if level
        ],
        [accuracy, *_training(result)],
        notes=data_lines(result.data),
    )
