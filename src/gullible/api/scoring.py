"""Training a detector, measuring it, and scoring items with it."""

from pathlib import Path
from typing import Literal

from gullible.api.models import ModelOptions, ModelSource, open_model, with_rule
from gullible.api.public import public
from gullible.api.reading import read_data, read_test
from gullible.api.results import Place, Report, as_path, inputs
from gullible.api.stored import model_state, open_model_folder, save_model
from gullible.corpus.folds import Split, cross_validation
from gullible.corpus.options import ReadOptions
from gullible.corpus.read import Data, stream_items
from gullible.corpus.splits import SplitBy, leave_events_out, split_corpus
from gullible.corpus.writers.pan_verdicts import write_verdicts
from gullible.detectors import DEFAULTS, detector_class
from gullible.detectors.fitting import fit_model
from gullible.detectors.protocol import Training
from gullible.errors import GullibleError
from gullible.parallel import Workers
from gullible.storage.fingerprints import fingerprint
from gullible.storage.folders import claim_model_folder
from gullible.storage.outputs import reserved_folder
from gullible.storage.sheets import open_sheet, write_rows
from gullible.studies.data_summary import DataSummary
from gullible.studies.evaluate import Evaluation, Trained, run_evaluation
from gullible.studies.predict import Predictions, predictions
from gullible.text.encoder import chosen_encoder


@public
def train(
    data: Data,
    out: Place | None = None,
    *,
    detector: str | None = None,
    all: bool = False,
    test: Data | None = None,
    split_by: SplitBy | None = None,
    encoder: str | None = None,
    word_vectors: Place | None = None,
    seed: int = 0,
    force: bool = False,
    read: ReadOptions | None = None,
    device: str | None = None,
) -> Report[Trained]:
    """Fit a built-in detector on the train part and score the rest; with `all`, fit on everything."""
    corpus = read_data(data, read)
    name = detector or DEFAULTS[corpus.kind]
    detector_class(name)
    if all and (test is not None or split_by):
        raise GullibleError(
            "--all leaves nothing to test on, so it cannot go with --test or --split-by."
        )
    if word_vectors and not name.startswith("hdsf"):
        raise GullibleError("--word-vectors is for --detector hdsf.")
    split = (
        Split(corpus.labelled, [], "nothing held out")
        if all
        else split_corpus(corpus, seed, split_by, read_test(test, read))
    )
    key = fingerprint(
        "train",
        corpus.fingerprint,
        [item.id for item in split.train],
        name,
        seed,
        chosen_encoder(encoder),
        str(word_vectors),
    )
    with open_model_folder(as_path(out), inputs(data, test, word_vectors, encoder, read)):
        if out:
            claim_model_folder(Path(out), key, force)
        model, about = (
            fit_model(name, Training(split.train, seed, encoder, as_path(word_vectors))),
            DataSummary.of(corpus, split),
        )
        if out:
            save_model(Path(out), model_state(model, key), force)
    scores = run_evaluation([split], lambda _: model, about, seed).scores if split.test else None
    return Report(Trained(name, str(out) if out else None, about, scores, model))


@public
def evaluate(
    data: Data,
    *,
    model: ModelSource = None,
    detector: str | None = None,
    defence: Place | None = None,
    model_options: ModelOptions | None = None,
    threshold: float | None = None,
    trained_on: Data | None = None,
    test: Data | None = None,
    split_by: SplitBy | None = None,
    folds: int | None = None,
    encoder: str | None = None,
    seed: int = 0,
    read: ReadOptions | None = None,
    device: str | None = None,
) -> Report[Evaluation]:
    """Measure a model on items it has not seen, or train the named detector first.

    A detector split by event is trained once for each event, and with `folds` once for each fold.
    """
    if (model is None) == (detector is None):
        raise GullibleError("Give either --model or --detector.")
    if folds is not None and (folds < 2 or detector is None or split_by or test is not None):
        raise GullibleError("--folds takes 2 or more, needs --detector, and is a split of its own.")
    corpus, held = read_data(data, read), read_test(test, read)
    if detector is None:
        opened = open_model(model, defence, model_options, threshold, trained_on, read)
        opened.require_kind(corpus.kind)
        split = split_corpus(corpus, seed, split_by, held, opened.known, whole=True)
        result = run_evaluation(
            [split], lambda _: opened, DataSummary.of(corpus, split, opened.seen is not None), seed
        )
        return Report(result, exit_code=3 if result.errors else 0)
    splits = [split_corpus(corpus, seed, split_by, held)]
    method = str(splits[0])
    if folds:
        splits, method = (
            cross_validation(corpus.labelled, folds, seed),
            f"{folds} folds pooled, seed {seed}, near-duplicates in one fold",
        )
    elif split_by == "event":
        splits, method = leave_events_out(corpus.labelled), "each event left out in turn, pooled"
    about = DataSummary.of(corpus, method)
    return Report(
        run_evaluation(
            splits,
            lambda split: with_rule(
                fit_model(detector, Training(split.train, seed, encoder)), threshold
            ),
            about,
            seed,
        )
    )


@public
def predict(
    data: Data,
    out: Place | None = None,
    *,
    model: ModelSource,
    defence: Place | None = None,
    model_options: ModelOptions | None = None,
    threshold: float | None = None,
    unsure_margin: float = 0.0,
    explain: bool = False,
    format: Literal["pan"] | None = None,
    force: bool = False,
    read: ReadOptions | None = None,
    workers: Workers | None = None,
    device: str | None = None,
) -> Report[Predictions]:
    """Score every item. With `out`, rows stream to that file and are not kept in memory."""
    if format not in (None, "pan") or (format and not out):
        raise GullibleError(
            "--format takes only pan, with a folder as --out. Other formats follow the file's extension."
        )
    sources = inputs(data, read, model_options and model_options.prompt, models=[model, defence])
    with reserved_folder(as_path(out)) if format else open_sheet(as_path(out), force, sources):
        opened = open_model(model, defence, model_options, threshold, None, read)
        opened = with_rule(opened, threshold, unsure_margin)
        summary = Predictions(opened.name, str(out) if out else None, usage=opened.usage)
        scored = predictions(
            opened, stream_items(data, read), explain, summary, workers or Workers()
        )
        if out and format:
            calls = [
                (item, row["p_fake"] >= opened.rule.threshold)
                for item, row in scored
                if row["p_fake"] is not None
            ]
            write_verdicts(Path(out), calls, read.lang if read else None, force, sources)
        elif out:
            write_rows(Path(out), (row for _, row in scored), force)
        else:
            summary.rows.extend(row for _, row in scored)
    return Report(summary, summary.rows, 3 if summary.errors else 0)
