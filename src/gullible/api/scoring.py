"""Training a detector, and scoring items with it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from gullible.api.options.model import ModelOptions
from gullible.api.options.public import public
from gullible.api.reading import read_data, read_test
from gullible.api.results import Place, Report, as_path
from gullible.api.sources.detectors import choose_detector, pretrained_folders
from gullible.api.sources.inputs import inputs
from gullible.api.sources.models import ModelSource, open_model, with_rule
from gullible.api.sources.stored import model_state, open_model_folder, save_model
from gullible.corpus.folds import Split
from gullible.corpus.options import ReadOptions
from gullible.corpus.read import Data, stream_items
from gullible.corpus.splits import SplitBy, split_corpus
from gullible.corpus.writers.pan_verdicts import write_verdicts
from gullible.detectors import DEFAULTS
from gullible.detectors.protocol import Training
from gullible.errors import GullibleError
from gullible.parallel import Workers
from gullible.storage.fingerprints import fingerprint
from gullible.storage.folders import claim_model_folder
from gullible.storage.outputs import reserved_folder
from gullible.storage.sheets import open_sheet, write_rows
from gullible.studies.data_summary import DataSummary
from gullible.studies.evaluate import Trained, held_out_scores
from gullible.studies.predict import Predictions, predictions
from gullible.text.encoder import chosen_encoder


@public
def train(
    data: Data,
    out: Place | None = None,
    *,
    detector: str | None = None,
    fine_tune: Mapping[str, Any] | None = None,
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
    chosen = choose_detector(name, corpus.kind, fine_tune)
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
        *chosen.fine_tuning_terms,
    )
    sources = inputs(data, test, word_vectors, encoder, read, *pretrained_folders([name]))
    with open_model_folder(as_path(out), sources):
        if out:
            claim_model_folder(Path(out), key, force)
        model = chosen.model(Training(split.train, seed, encoder, as_path(word_vectors)))
        if out:
            save_model(Path(out), model_state(model, key), force)
    scores = held_out_scores(model, split.test, seed) if split.test else None
    return Report(
        Trained(name, str(out) if out else None, DataSummary.of(corpus, split), scores, model)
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
    sources = inputs(data, read, model_options, models=[model, defence])
    with reserved_folder(as_path(out)) if format else open_sheet(as_path(out), force, sources):
        opened = open_model(model, defence, model_options, threshold)
        opened = with_rule(opened, threshold, unsure_margin)
        summary = Predictions(opened.name, str(out) if out else None, usage=opened.usage)
        scored = predictions(
            opened, stream_items(data, read), explain, summary, workers or Workers()
        )
        if out and format:
            verdicts = [
                (item, row["p_fake"] >= opened.rule.threshold)
                for item, row in scored
                if row["p_fake"] is not None
            ]
            write_verdicts(Path(out), verdicts, read.lang if read else None, force, sources)
        elif out:
            write_rows(Path(out), (row for _, row in scored), force)
        else:
            summary.rows.extend(row for _, row in scored)
    return Report(summary, summary.rows, 3 if summary.errors else 0)
