"""The page of a label-noise study."""

from gullible.labelling.noise import KINDS
from gullible.report.page import Page, Section, Tile, count, percent, share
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


def noise_page(result: NoiseStudy) -> Page:
    name, (kind, bearable) = result.settings.detector, next(iter(result.bearable.items()))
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
    headline = (
        f"The detector {name} can bear {bearable:.0%} of its training labels being wrong ({kind} noise)."
        if bearable
        else f"The detector {name} is not shown to bear any of the levels of {kind} noise tried."
    )
    if undecided := result.undecided[kind]:
        tested = count(result.kinds[kind][0].right.shape[1], "test item")
        headline += (
            f" On {tested}, {', '.join(f'{level:.0%}' for level in undecided)} is undecided."
        )
    return Page(
        f"label noise and {name}",
        headline,
        [
            f"A level is borne if it costs {100 * BEARABLE_LOSS:.0f} points of accuracy or less, at the worse end of its 95% interval, from {percent(result.kinds[kind][0].accuracy.value)} on clean labels. Test labels stay clean.",
            *(text for text, holds in controls.items() if holds),
            *data_lines(result.data),
        ],
        [
            f"{text} Use more seeds; if it persists, check that the training function uses the labels it is given."
            for text, holds in controls.items()
            if not holds
        ],
        [
            Tile(f"{level:.0%}", f"shown to be borne: {k} flips")
            for k, level in result.bearable.items()
        ],
        [
            Section(
                "Accuracy by noise level",
                [
                    f"The mean of {count(result.settings.seeds, 'seed')}, with a 95% interval over seeds and test items."
                ],
                [
                    Table(
                        "",
                        ["labels flipped", *result.kinds],
                        rows,
                        " ".join(f"{k.capitalize()} flips {KINDS[k]}." for k in result.kinds),
                    )
                ],
                [Chart("Accuracy by noise level", "labels flipped, %", "accuracy", series)],
            ),
            *_training(result),
        ],
    )
