"""Studying what wrong labels do, and finding them."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from gullible.api.models import ModelSource, load
from gullible.api.reading import read_data, read_test
from gullible.api.results import Place, Report, as_path, publish
from gullible.corpus.export import export
from gullible.corpus.item import Item, items_fingerprint
from gullible.corpus.options import ReadOptions
from gullible.corpus.read import Data
from gullible.corpus.splits import SplitBy, split_corpus
from gullible.detectors import DEFAULTS, detector_class
from gullible.detectors.fitting import fit_detector
from gullible.detectors.protocol import Detector, Training
from gullible.errors import GullibleError
from gullible.labelling.corrections import corrected
from gullible.labelling.noise import KINDS
from gullible.storage.fingerprints import fingerprint
from gullible.storage.runs import open_run
from gullible.storage.sheets import check_output, write_rows
from gullible.studies.about import About
from gullible.studies.labels import Corrections, review_labels
from gullible.studies.noise import NoiseSettings, NoiseStudy, run_noise_study
from gullible.studies.parallel import Workers

LEVELS = (0.0, 0.1, 0.25, 0.4, 0.5, 1.0)
# Takes labelled items and a seed, and gives anything that `audit` takes as a model.
TrainingFunction = Callable[[list[Item], int], ModelSource]


def _fit_theirs(function: TrainingFunction, training: Training) -> Detector:
    return load(function(list(training.items), training.seed)).detector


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
) -> Report[NoiseStudy]:
    """Train a built-in detector, or your own `detector(items, seed)`, on labels spoilt on purpose."""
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
        encoder,
    ]
    if not isinstance(detector, str) and out:  # a function has no fingerprint but what it does
        terms.append(fit(Training(split.train, seed))(split.test).round(5).tolist())
    with open_run(as_path(out), fingerprint(terms), force) as run:
        training = Training(split.train, seed, encoder)
        result = run_noise_study(
            fit,
            training,
            split.test,
            About.of(corpus, split),
            settings,
            workers or Workers(),
            run.checkpoints,
        )
        rows = [
            {"kind": kind, "level": level.level, "accuracy": level.accuracy}
            for kind, own in result.kinds.items()
            for level in own
        ]
        report = Report(result, rows)
        publish(run, report)
    return report


def labels(
    data: Data,
    out: Place | None = None,
    *,
    apply: Place | None = None,
    encoder: str | None = None,
    seed: int = 0,
    force: bool = False,
    read: ReadOptions | None = None,
) -> Report[Any]:
    """Rank every label by suspicion. With `apply`, write a copy of the data with a sheet's corrections."""
    if out:
        check_output(Path(out), force, data, apply)
    corpus = read_data(data, read)
    if apply:
        if not out:
            raise GullibleError("Applying corrections needs --out, for the new copy of the data.")
        mended, changed = corrected(corpus, Path(apply))
        export(mended, Path(out), force)
        return Report(Corrections(str(out), changed))
    result = review_labels(corpus, seed, encoder)
    if out:
        write_rows(Path(out), map(asdict, result.suspects), force)
    return Report(result, result.suspects)
