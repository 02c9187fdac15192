"""Studying what wrong labels do, and finding them."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from gullible.api.models import ModelSource, load
from gullible.api.public import public
from gullible.api.reading import read_data, read_test
from gullible.api.results import Place, Report, as_path, inputs, publish
from gullible.corpus.item import Item, items_fingerprint
from gullible.corpus.options import ReadOptions
from gullible.corpus.read import Data
from gullible.corpus.splits import SplitBy, split_corpus
from gullible.corpus.writers.relabelling import Original
from gullible.detectors import DEFAULTS, detector_class, is_ours
from gullible.detectors.fitting import fit_detector
from gullible.detectors.protocol import Detector, Training
from gullible.errors import GullibleError
from gullible.labelling.corrections import DROP, read_decisions
from gullible.labelling.noise import KINDS
from gullible.parallel import Workers
from gullible.storage.fingerprints import fingerprint
from gullible.storage.runs import checkpoints_of, open_run
from gullible.storage.sheets import open_sheet, write_rows
from gullible.studies.data_summary import DataSummary
from gullible.studies.labels import Corrections, review_labels
from gullible.studies.noise import NoiseSettings, NoiseStudy, run_noise_study
from gullible.text.encoder import chosen_encoder

LEVELS = (0.0, 0.1, 0.25, 0.4, 0.5, 1.0)
# Takes labelled items and a seed, and gives anything that `audit` takes as a model.
TrainingFunction = Callable[[list[Item], int], ModelSource]


def _fit_theirs(function: TrainingFunction, training: Training) -> Detector:
    return load(function(list(training.items), training.seed)).detector


@public
def noise(
    data: Data,
    out: Place | None = None,
    *,
    detector: str | TrainingFunction | None = None,
    kinds: Sequence[str] = tuple(KINDS),
    levels: Sequence[float] = LEVELS,
    seeds: int = 3,
    test: Data | None = None,
    split_by: SplitBy | None = None,
    encoder: str | None = None,
    seed: int = 0,
    force: bool = False,
    read: ReadOptions | None = None,
    workers: Workers | None = None,
    device: str | None = None,
) -> Report[NoiseStudy]:
    """Train a built-in detector, or your own `detector(items, seed)`, on labels spoilt on purpose."""
    with open_run(as_path(out), force, inputs(data, test, encoder, read)) as run:
        corpus = read_data(data, read)
        detector = detector or DEFAULTS[corpus.kind]
        if isinstance(detector, str):
            detector_class(detector)
            name, fit = detector, partial(fit_detector, detector)
        else:
            name, fit = (
                getattr(detector, "__name__", type(detector).__name__),
                partial(_fit_theirs, detector),
            )
        settings = NoiseSettings(name, list(kinds), sorted(set(levels)), seeds, seed)
        split = split_corpus(corpus, seed, split_by, read_test(test, read))
        terms: list[Any] = [
            "noise",
            asdict(settings),
            items_fingerprint(split.train),
            items_fingerprint(split.test),
            chosen_encoder(encoder),
        ]
        if not isinstance(detector, str) and out:  # a function has no fingerprint but what it does
            terms.append(fit(Training(split.train, seed))(split.test).round(5).tolist())
        # Nothing but its behaviour shows that a user's function is the same, so its work is not resumed.
        checkpoints = checkpoints_of(
            run, fingerprint(terms), resume=isinstance(detector, str) and is_ours(name)
        )
        training = Training(split.train, seed, encoder)
        result = run_noise_study(
            fit,
            training,
            split.test,
            DataSummary.of(corpus, split),
            settings,
            workers or Workers(),
            checkpoints,
        )
        rows = [
            {"kind": kind, "level": level.level, "accuracy": level.accuracy}
            for kind, own in result.kinds.items()
            for level in own
        ]
        report = Report(result, rows)
        publish(run, report)
    return report


@public
def labels(
    data: Data,
    out: Place | None = None,
    *,
    apply: Place | None = None,
    encoder: str | None = None,
    seed: int = 0,
    force: bool = False,
    read: ReadOptions | None = None,
    device: str | None = None,
) -> Report[Any]:
    """Rank every label by suspicion. With `apply`, write a copy of the data with a sheet's corrections."""
    with open_sheet(as_path(out), force, inputs(data, apply, encoder, read)):
        if apply is None:
            result = review_labels(read_data(data, read), seed, encoder)
            if out:
                write_rows(Path(out), map(asdict, result.suspects), force, for_people=True)
            return Report(result, result.suspects)
        if not out:
            raise GullibleError("Applying corrections needs --out, for the new copy of the data.")
        original = Original(data, read or ReadOptions())
        decided = read_decisions(original.corpus, Path(apply))
        new = {name: None if value == DROP else value for name, value in decided.changes.items()}
        original.write(Path(out), new, force)
    dropped = list(new.values()).count(None)
    return Report(Corrections(str(out), len(new) - dropped, dropped, decided.sample))
