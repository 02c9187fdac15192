"""Hardening a model, and comparing the audits before and after."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gullible.api.options.model import ModelOptions
from gullible.api.options.public import public
from gullible.api.reading import read_data, read_test
from gullible.api.results import Place, Report, as_path, publish
from gullible.api.sources.inputs import inputs
from gullible.api.sources.models import ModelSource, open_model
from gullible.api.sources.stored import model_state, open_model_folder
from gullible.attacks.context import AttackContext
from gullible.corpus.folds import Split
from gullible.corpus.item import Corpus, items_fingerprint
from gullible.corpus.options import ReadOptions
from gullible.corpus.read import Data
from gullible.corpus.splits import NothingToTestError, SplitBy, split_corpus
from gullible.corpus.writers.export import export as write_items
from gullible.corpus.writers.export import require_exact_format
from gullible.defences.adversarial import attacked_copies
from gullible.defences.probes import record_probes
from gullible.detectors.meter import metered
from gullible.detectors.protocol import Training
from gullible.errors import GullibleError
from gullible.progress import note
from gullible.storage.fingerprints import fingerprint
from gullible.storage.folders import claim_model_folder, read_manifest, write_state
from gullible.storage.runs import REPORT, checkpoints_of, open_run
from gullible.storage.sheets import open_sheet
from gullible.studies.audit.settings import DEFAULT_BUDGET
from gullible.studies.compare import Comparison, compare_runs
from gullible.studies.data_summary import DataSummary
from gullible.studies.harden.run import run_hardening
from gullible.studies.harden.settings import Settings, most_calls
from gullible.studies.harden.validation import Validation, candidates
from gullible.text.encoder import chosen_encoder


@public
def harden(
    data: Data,
    out: Place,
    *,
    model: ModelSource,
    defences: Sequence[str] | str | None = None,
    k: int | None = None,
    detector: str | None = None,
    bound: float | None = None,
    buckets: int | None = None,
    max_calls: int | None = None,
    dry_run: bool = False,
    export: Place | None = None,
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
) -> Report[Any]:
    """Build a defence from the train part. `load(out)` or `load(out, model=yours)` then serves it.

    Args:
        k: How many planted comments to plan for. Default: 1; for accounts, 5% of a timeline.
        detector: The stack's own comment-free detector: ngrams, the default, or post.
        export: Also write attacked train items with their true labels, to retrain a model on.
    """
    sources = inputs(data, test, trained_on, encoder, read, model_options, models=[model])
    folder, sheet = (None if dry_run else as_path(place) for place in (out, export))
    if export:
        require_exact_format(Path(export))
    with open_model_folder(folder, sources), open_sheet(sheet, force, sources):
        corpus = read_data(data, read)
        if export and corpus.kind == "article":
            raise GullibleError(f"--export plants comments, and {corpus.source} holds articles.")
        opened = open_model(model, None, model_options, threshold, trained_on, read)
        opened.require_kind(corpus.kind)
        try:
            split = split_corpus(corpus, seed, split_by, read_test(test, read), opened.known)
        except NothingToTestError:  # no matter here: a defence needs only the train part
            split = Split(corpus.labelled, [], "the model has seen every item")
        asked = defences.split(",") if isinstance(defences, str) else defences
        cap = opened.max_calls if max_calls is None else max_calls
        settings = Settings.of(split.train, corpus.kind, asked, k, detector, bound, buckets, cap)
        training = Training(split.train, seed, encoder)
        available, seen = candidates(opened, training)
        cost = most_calls(settings, opened, len(available), bool(export))
        if dry_run:
            return Report(cost)
        if opened.max_calls:
            note(f"At most {cost.calls:,} calls of {opened.name}")

        # The user's own model is known by its name alone, so that a retrained one needs no --force.
        key = fingerprint(
            "harden",
            opened.fingerprint if opened.built_in else opened.name,
            items_fingerprint(split.train),
            vars(settings),
            threshold,
            chosen_encoder(encoder),
            seed,
        )
        claim_model_folder(Path(out), key, force)
        victim, meter = metered(opened, cap)
        held = Validation.of(victim, available, cost.validation_items, seed)
        probes = None if opened.built_in else record_probes(meter, split.train, seed, held.is_noisy)
        held = replace(held, is_noisy=held.is_noisy or any(p["noisy"] for p in probes or ()))
        about = DataSummary.of(corpus, split, opened.seen is not None)
        hardened, result = run_hardening(victim, meter, training, held, seen, about, settings)
        claim_model_folder(Path(out), key, force)
        fake_label = model_options.fake_label if model_options else None
        write_state(Path(out), model_state(hardened, key, probes, fake_label))
        if sheet:
            context = AttackContext(training, victim, DEFAULT_BUDGET, meter=meter)
            context.rationed = cap is not None
            exported = _export_attacks(context, settings.k, corpus, sheet, force)
            result = replace(result, exported=exported, calls=meter.calls)
    return Report(result, getattr(result.certification, "trades", ()))


def _export_attacks(context: AttackContext, k: int, corpus: Corpus, path: Path, force: bool) -> int:
    copies = [
        replace(item, id=f"{item.id}-planted-{number}", split="train")
        for number, item in enumerate(attacked_copies(context, ["compose", "search"], k))
    ]
    write_items(Corpus(copies, words=corpus.words), path, force)
    return len(copies)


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
