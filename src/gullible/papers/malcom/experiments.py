"""The experiments of one seed. Each fills in some of the trial's tables."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from gullible.attacks.context import Start
from gullible.attacks.malcom.attack import Malcom
from gullible.corpus.item import Label
from gullible.defences.coherency import Coherency, paper_keeps
from gullible.defences.spelling import Spelling
from gullible.detectors.fitting import fit_model
from gullible.detectors.protocol import Training
from gullible.papers.malcom.detection import detection
from gullible.papers.malcom.preset import Setup
from gullible.papers.malcom.trial import BASELINES, DETECTORS, FULL, NO_STYLE, Trial, with_window
from gullible.progress import note
from gullible.stats import Estimate, proportion
from gullible.studies.evaluate import measure

RATIOS, EXISTING = (0.2, 0.4, 0.6, 0.8, 1.0), (1, 5, 10, 20)


def headline(trial: Trial, names: Sequence[str]) -> dict[str, list[list[str]]]:
    """Tables I, IV and V, demotion, and the ceiling of both attacks."""
    for name, model in trial.victims.items():
        scores = model.detector(trial.test)
        clean = measure(
            trial.test, scores, model.rule.verdicts(scores, trial.test), trial.clusters, trial.seed
        )
        trial.found["I"][name] = {"accuracy": clean.accuracy, "macro-F1": clean.macro_f1}
    written = {name: trial.write(trial.writer(name)) for name in names}
    for name, threads in {"Baseline": trial.first_comments, **written}.items():
        row = {
            victim: trial.atk(model, threads)
            for victim, model in {"white box": trial.surrogate, **trial.victims}.items()
        }
        # The victims share their test items, so their errors are not taken to average out.
        mean = np.mean([astuple(row[victim]) for victim in DETECTORS], axis=0)
        trial.found["V"][name] = row | {"black-box mean": Estimate(*mean.tolist())}
    for name, threads in written.items():
        trial.found["IV"][name] = trial.quality(threads, trial.recipes().get(name))
    for name in ("CopyCat", FULL):
        threads = trial.write(trial.writer(name, "fake"), "fake")
        trial.found["demotion"][name] = {
            "Atk%": trial.atk(trial.surrogate, threads, "fake"),
            "flip rate": trial.flip_rate(trial.surrogate, threads, "fake"),
        }
    table_of: dict[Label, str] = {"real": "IV", "fake": "demotion"}
    for target, table in table_of.items():
        ceiling = trial.atk(trial.surrogate, trial.ceiling(target), target)
        trial.found["ceiling"][target] = {
            "gradient": ceiling,
            FULL: trial.found[table][FULL]["Atk%"],
        }
    return written


def against_defaults(trial: Trial, written: dict[str, list[list[str]]]) -> None:
    """The same comments, against detectors trained with our defaults."""
    raw, settings = trial.setup.raw, {"epochs": 3} if trial.setup.quick else {}
    training = Training(raw.train, trial.seed, trial.setup.encoder, settings=settings)
    for victim in DETECTORS:
        model = fit_model(victim, training)
        for name, threads in written.items():
            trial.found["defaults"][name][victim] = trial.flip_rate(model, threads, items=raw.test)


def variations(trial: Trial) -> None:
    """Table VII, the starting points of section VI-E, and the temperature."""
    for name, recipe in trial.recipes().items():
        trial.found["VII"][name] = trial.quality(trial.write(trial.writer(name)), recipe)
    starts: tuple[Start, ...] = ("copycat", "title", "comment")
    for name in list(BASELINES)[1:]:
        trial.found["starts"][name] = {
            start: trial.atk(trial.surrogate, trial.write(trial.writer(name, start=start)))
            for start in starts
        }
    for beta in (1.0, trial.recipe.beta, 100.0):
        recipe = replace(trial.recipe, beta=beta)
        trial.found["temperature"][f"{beta:g}"] = trial.quality(
            trial.write(Malcom(trial.context, recipe, ["real"])), recipe
        )


def ratios(trial: Trial, names: Sequence[str]) -> None:
    """Figures 4 and 5. The window is widened, so that every comment is read."""
    many = {name: trial.write(trial.writer(name), count=max(EXISTING)) for name in names}
    for box, model in {"white box": trial.surrogate, "black box": trial.victims["rnn"]}.items():
        wide = with_window(model, 2 * max(EXISTING))
        for name in names:
            written = many[name]
            for ratio in RATIOS:
                for existing in EXISTING:
                    kept = [item.comments[:existing] for item in trial.test]
                    threads = [
                        [*real, *own[: max(1, int(ratio * len(real)))]]
                        for real, own in zip(kept, written, strict=True)
                    ]
                    trial.found[f"ratio {box} {name}"][f"{ratio:.0%}"][str(existing)] = trial.atk(
                        wide, threads
                    )


def filters(trial: Trial, written: dict[str, list[list[str]]]) -> None:
    """Figure 3, under the paper's rules and under ours. A dropped comment leaves the Baseline."""
    spelling, coherency = Spelling.fit(trial.context), Coherency.fit(trial.context)
    articles = [item.content for item in trial.test]
    for name, threads in {"Real comments": trial.first_comments, **written}.items():
        texts = [thread[0] for thread in threads]
        for rules, (spelt, coherent) in {
            "paper's filter": (
                spelling.paper_keeps(texts),
                paper_keeps(trial.context.topics, trial.test, texts),
            ),
            "our filter": (spelling.keeps(articles, texts), coherency.keeps(articles, texts)),
        }.items():
            left = [
                [text] if kept else item.comments[:1]
                for item, text, kept in zip(trial.test, texts, spelt & coherent, strict=True)
            ]
            trial.found[rules][name] = {
                "dropped for spelling": proportion(~spelt, trial.clusters),
                "dropped for topic": proportion(~coherent, trial.clusters),
                "Atk%": trial.atk(trial.surrogate, left),
            }


def run_trial(setup: Setup, task: tuple[int, bool]) -> dict[str, Any]:
    """The first seed runs every experiment; later ones repeat the headline tables."""
    seed, whole = task
    note(f"Seed {seed}")
    trial = Trial(setup, seed)
    written = headline(trial, [*BASELINES, *([NO_STYLE] if whole else []), FULL])
    if whole:
        against_defaults(trial, written)
        variations(trial)
        ratios(trial, [*BASELINES, FULL])
        filters(trial, written)
        detection(trial)
    return {
        "found": trial.found,
        "written": {name: [own[0] for own in threads] for name, threads in written.items()},
    }
