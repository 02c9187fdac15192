"""Hardening a model, and comparing the audits before and after."""

import os
from collections.abc import Sequence
from pathlib import Path

from gullible.api.models import ModelOptions, ModelSource, open_model
from gullible.api.reading import read_attackable, read_test
from gullible.api.results import Place, Report, as_path, publish
from gullible.api.stored import save_model
from gullible.corpus.folds import Split
from gullible.corpus.item import items_fingerprint
from gullible.corpus.options import ReadOptions
from gullible.corpus.read import Data
from gullible.corpus.splits import NothingToTestError, SplitBy, split_corpus
from gullible.defences import choose_defences
from gullible.defences.probes import record_probes
from gullible.detectors.protocol import Training, layers
from gullible.errors import GullibleError
from gullible.storage.fingerprints import fingerprint
from gullible.storage.folders import MANIFEST, claim, read_manifest
from gullible.storage.runs import REPORT, open_run
from gullible.studies.about import About
from gullible.studies.compare import Comparison, compare_runs
from gullible.studies.harden import Hardening, run_hardening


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
) -> Report[Hardening]:
    """Build a defence from the train part. `load(out)` or `load(out, model=yours)` then serves it."""
    names = choose_defences(defences.split(",") if isinstance(defences, str) else defences)
    corpus, opened = (
        read_attackable(data, read),
        open_model(model, None, model_options, threshold, trained_on, read),
    )
    opened.require_kind(corpus.kind)
    if isinstance(model, str | os.PathLike) and Path(model).resolve() == Path(out).resolve():
        raise GullibleError(f"{out} is the model itself. Choose another --out.")
    held = read_test(test, read)
    try:
        split = split_corpus(corpus, seed, split_by, held, opened.known)
    except NothingToTestError:  # no matter here: a defence needs only the train part
        split = Split(corpus.labelled, [], "the model has seen every item")
    probes = (
        None if opened.built_in else record_probes(layers(opened.detector)[-1], split.train, seed)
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
        encoder,
        seed,
    )
    claim(Path(out), MANIFEST, key, force)
    about = About.of(corpus, split, opened.seen is not None)
    hardened, result = run_hardening(
        opened, Training(split.train, seed, encoder), about, names, bound, buckets
    )
    save_model(hardened, Path(out), key, probes)
    return Report(result, result.certification.trades if result.certification else ())


def compare(
    before: Place, after: Place, out: Place | None = None, *, force: bool = False
) -> Report[Comparison]:
    """Pair two audits of the same items, item by item."""
    result = compare_runs(Path(before), Path(after))
    report = Report(result, exit_code=3 if result.incomplete else 0)
    if out and Path(out).resolve() in (Path(before).resolve(), Path(after).resolve()):
        raise GullibleError(f"{out} is one of the audits. Choose another --out.")
    keys = [read_manifest(Path(run) / REPORT).get("key") for run in (before, after)]
    with open_run(as_path(out), fingerprint("compare", keys), force) as run:
        publish(run, report)
    return report
