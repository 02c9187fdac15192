"""Studying what wrong labels do, and finding them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gullible.api.options.public import public
from gullible.api.reading import read_data, read_test
from gullible.api.results import Place, Report, as_path, publish
from gullible.api.sources.detectors import DetectorSource, choose_detector, pretrained_folders
from gullible.api.sources.inputs import inputs
from gullible.corpus.item import items_fingerprint
from gullible.corpus.options import ReadOptions
from gullible.corpus.read import Data
from gullible.corpus.splits import SplitBy, split_corpus
from gullible.corpus.writers.relabelling import Original
from gullible.detectors import DEFAULTS
from gullible.detectors.protocol import Training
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
_NEED_NO_EXTRA = ("tfidf", "ngrams")  # so they must not lean on the default detector, which does


@public
def noise(
    data: Data,
    out: Place | None = None,
    *,
    detector: DetectorSource | None = None,
    fine_tune: Mapping[str, Any] | None = None,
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
    sources = inputs(data, test, encoder, read, *pretrained_folders(detector))
    with open_run(as_path(out), force, sources) as run:
        corpus = read_data(data, read)
        chosen = choose_detector(detector or DEFAULTS[corpus.kind], corpus.kind, fine_tune)
        name, fit = chosen.name, chosen.detector
        settings = NoiseSettings(name, list(kinds), sorted(set(levels)), seeds, seed)
        split = split_corpus(corpus, seed, split_by, read_test(test, read))
        terms: list[Any] = [
            "noise",
            asdict(settings),
            items_fingerprint(split.train),
            items_fingerprint(split.test),
            chosen_encoder(encoder),
            *chosen.fine_tuning_terms,
        ]
        if callable(detector) and out:  # a function has no fingerprint but what it does
            terms.append(fit(Training(split.train, seed))(split.test).round(5).tolist())
        # Nothing but its behaviour shows that a user's function is the same, so its work is not resumed.
        checkpoints = checkpoints_of(run, fingerprint(terms), resume=chosen.terms is not None)
        training = Training(split.train, seed, encoder)
        result = run_noise_study(
            fit,
            training,
            split.test,
            DataSummary.of(corpus, split),
            settings,
            workers or Workers(),
            checkpoints,
            judge=fit if detector in _NEED_NO_EXTRA else None,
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
    detector: DetectorSource | None = None,
    fine_tune: Mapping[str, Any] | None = None,
    encoder: str | None = None,
    seed: int = 0,
    force: bool = False,
    read: ReadOptions | None = None,
    device: str | None = None,
) -> Report[Any]:
    """Rank every label by suspicion. With `apply`, write a copy of the data with a sheet's corrections.

    Args:
        detector: A name, or your own `train(items, seed)`, to judge the labels by. It is trained on
            each of five folds. Default: post, or timeline for accounts, which need only one fit.
    """
    if apply is not None and (detector or fine_tune):
        raise GullibleError("--apply trains nothing, so it takes no --detector or --fine-tune.")
    sources = inputs(data, apply, encoder, read, *pretrained_folders(detector))
    with open_sheet(as_path(out), force, sources):
        if apply is None:
            corpus = read_data(data, read)
            chosen = choose_detector(detector or DEFAULTS[corpus.kind], corpus.kind, fine_tune)
            result = review_labels(corpus, seed, encoder, chosen.detector if detector else None)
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
