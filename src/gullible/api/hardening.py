"""Hardening a model, and comparing the audits before and after."""

from collections.abc import Sequence
from pathlib import Path

from gullible.api.models import ModelOptions, ModelSource, open_model
from gullible.api.public import public
from gullible.api.reading import read_data, read_test
from gullible.api.results import Place, Report, as_path, inputs, publish
from gullible.api.stored import model_state, open_model_folder, save_model
from gullible.corpus.folds import Split
from gullible.corpus.item import Corpus, items_fingerprint
from gullible.corpus.options import ReadOptions
from gullible.corpus.read import Data
from gullible.corpus.splits import NothingToTestError, SplitBy, split_corpus
from gullible.defences import choose_defences
from gullible.defences.probes import record_probes
from gullible.detectors.protocol import Training, layers
from gullible.errors import GullibleError
from gullible.storage.fingerprints import fingerprint
from gullible.storage.folders import claim_model_folder, read_manifest
from gullible.storage.runs import REPORT, checkpoints_of, open_run
from gullible.studies.compare import Comparison, compare_runs
from gullible.studies.data_summary import DataSummary
from gullible.studies.harden import Hardening, run_hardening
from gullible.text.encoder import chosen_encoder


@public
def harden(
    data: Data,
    out: Place,
    *,
    model: ModelSource,
    defences: Sequence[str] | str = "certify",
    bound: float | None = None,
    buckets: int | None = None,
    model_options: ModelOptions | None = None,
    threshold: float | None = None,
    trained_on: Data | None = None,
    test: Data | None = None,
    split_by: SplitBy | None = None,
    encoder: str | None = None,
    seed: int = 0,
    force: bool = False,
    read: ReadOptions | None = None,
    device: str | None = None,
) -> Report[Hardening]:
    """Build a defence from the train part. `load(out)` or `load(out, model=yours)` then serves it."""
    names = choose_defences(defences.split(",") if isinstance(defences, str) else defences)
    with open_model_folder(
        Path(out), inputs(data, test, trained_on, encoder, read, models=[model])
    ):
        corpus, opened = (
            _read_threads(data, read),
            open_model(model, None, model_options, threshold, trained_on, read),
        )
        opened.require_kind(corpus.kind)
        held = read_test(test, read)
        try:
            split = split_corpus(corpus, seed, split_by, held, opened.known)
        except NothingToTestError:  # no matter here: a defence needs only the train part
            split = Split(corpus.labelled, [], "the model has seen every item")
        probes = (
            None
            if opened.built_in
            else record_probes(layers(opened.detector)[-1], split.train, seed)
        )
        key = fingerprint(
            "harden",
            opened.fingerprint,
            probes,
            items_fingerprint(split.train),
            sorted(opened.known.fingerprints),
            names,
            bound,
            buckets,
            opened.rule.threshold,
            chosen_encoder(encoder),
            seed,
        )
        claim_model_folder(Path(out), key, force)
        about = DataSummary.of(corpus, split, opened.seen is not None)
        hardened, result = run_hardening(
            opened, Training(split.train, seed, encoder), about, names, bound, buckets
        )
        save_model(Path(out), model_state(hardened, key, probes), force)
    return Report(result, result.certification.trades if result.certification else ())


@public
def compare(
    before: Place, after: Place, out: Place | None = None, *, force: bool = False
) -> Report[Comparison]:
    """Pair two audits of the same items, item by item."""
    reports = [Path(before, REPORT), Path(after, REPORT)]
    with open_run(as_path(out), force, inputs(*reports)) as run:
        result = compare_runs(Path(before), Path(after))
        report = Report(result, exit_code=3 if result.incomplete else 0)
        checkpoints_of(run, fingerprint("compare", [read_manifest(r).get("key") for r in reports]))
        publish(run, report)
    return report


def _read_threads(data: Data, read: ReadOptions | None) -> Corpus:
    corpus = read_data(data, read)
    if corpus.kind == "article":
        raise GullibleError(
            f"{corpus.source} holds articles, which have no comments to bound. Try `gullible noise` "
            "or `gullible labels`; if there are comments, give --column comments=NAME or --comments-table FILE."
        )
    return corpus
