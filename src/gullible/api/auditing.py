"""Auditing a model, hardening it, and comparing the audits before and after."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from gullible.api.models import ModelOptions, ModelSource, open_model, save_model, with_rule
from gullible.api.reading import read_data, read_test
from gullible.api.results import Place, Report, as_path, publish
from gullible.attacks import choose_attacks
from gullible.attacks.lab import Start
from gullible.attacks.replay import read_replays
from gullible.corpus.item import Corpus, items_fingerprint
from gullible.corpus.options import ReadOptions
from gullible.corpus.read import Data
from gullible.corpus.splits import NothingToTestError, Split, SplitBy, split_corpus
from gullible.defences import choose_defences
from gullible.defences.probes import record_probes
from gullible.detectors.model import fit_model
from gullible.detectors.protocol import Training, layers
from gullible.errors import GullibleError
from gullible.progress import note
from gullible.storage.files import to_json
from gullible.storage.fingerprints import fingerprint
from gullible.storage.folders import MANIFEST, claim, read_manifest
from gullible.storage.runs import REPORT, open_run
from gullible.studies.audit.checks import take_baseline
from gullible.studies.audit.result import Audit, Settings
from gullible.studies.audit.run import default_ks, run_audit, sample
from gullible.studies.compare import Comparison, compare_runs
from gullible.studies.evaluate import About
from gullible.studies.harden import Hardening, run_hardening
from gullible.studies.parallel import Workers


def _attackable(data: Data, read: ReadOptions | None) -> Corpus:
    corpus = read_data(data, read)
    if corpus.kind == "article":
        raise GullibleError(
            f"{corpus.source} holds articles, which have no comments to attack with. Try `gullible noise` "
            "or `gullible labels`; if there are comments, give --column comments=NAME or --comments-table FILE."
        )
    return corpus


def _command(data: Data, read: ReadOptions | None, options: dict[str, Any]) -> str:
    """The command line that repeats an audit. What was given in memory is left as a placeholder."""

    def spelt(value: Any, name: str) -> str:
        if isinstance(value, list | tuple) and all(isinstance(part, str | int) for part in value):
            return ",".join(map(str, value))
        return str(value) if isinstance(value, str | int | float | os.PathLike) else name.upper()

    options = options | asdict(read or ReadOptions())
    words = ["gullible", "audit", spelt(data, "data"), "--out", "run"]
    words += [
        word
        for field, name in options.pop("columns").items()
        for word in ("--column", f"{field}={name}")
    ]
    for name, value in options.items():
        if value is not None and value is not False:
            words += [
                "-k" if name == "k" else f"--{name.replace('_', '-')}",
                *([] if value is True else [spelt(value, name)]),
            ]
    return shlex.join(words)


def audit(
    data: Data,
    out: Place | None = None,
    *,
    model: ModelSource = None,
    defence: Place | None = None,
    model_options: ModelOptions | None = None,
    threshold: float | None = None,
    trained_on: Data | None = None,
    attacks: Sequence[str] | str | None = None,
    k: Sequence[int] | int | None = None,
    budget: int | None = None,
    limit: int | None = None,
    comments: Place | None = None,
    start: Start = "copycat",
    unsure_margin: float = 0.0,
    max_flip_rate: float | None = None,
    min_accuracy: float | None = None,
    allow_ignores_comments: bool = False,
    redact: bool = False,
    test: Data | None = None,
    split_by: SplitBy | None = None,
    encoder: str | None = None,
    seed: int = 0,
    force: bool = False,
    read: ReadOptions | None = None,
    workers: Workers | None = None,
) -> Report[Audit]:
    """Find the planted comments that overturn a model's verdicts. With no model, train `rnn` first."""
    names = choose_attacks(attacks.split(",") if isinstance(attacks, str) else attacks)
    if model is None and defence:
        raise GullibleError("--defence goes with the --model that it was built for.")
    corpus, folder = _attackable(data, read), as_path(out)
    replays = read_replays(Path(comments)) if comments else {}
    given = (
        None
        if model is None
        else with_rule(
            open_model(model, defence, model_options, threshold, trained_on, read),
            threshold,
            unsure_margin,
        )
    )
    threshold = given.rule.threshold if given else 0.5 if threshold is None else threshold
    ks = default_ks(corpus.items) if k is None else sorted({k} if isinstance(k, int) else set(k))
    settings = Settings(
        names,
        ks,
        budget,
        limit,
        seed,
        threshold,
        unsure_margin,
        start,
        encoder,
        max_flip_rate,
        min_accuracy,
        allow_ignores_comments,
        redact,
    )
    split = split_corpus(
        corpus, seed, split_by, read_test(test, read), given.known if given else ()
    )
    items = sample(split.test, limit, seed)
    note(f"Split: {split}")

    terms: list[Any] = [
        "audit",
        to_json([settings, replays]),
        items_fingerprint(split.train),
        items_fingerprint(items),
    ]
    if given:
        given.require_kind(corpus.kind)
    elif folder:
        claim(folder, REPORT, fingerprint(terms), force)  # before the training, not after it
    tested = given or with_rule(
        fit_model("rnn", Training(split.train, seed, encoder)), threshold, unsure_margin
    )
    baseline = take_baseline(tested, items)
    if given:  # a user's model can change behind the same file or URL, so its scores speak for it
        behaviour = (
            None if given.built_in else np.nan_to_num(baseline.scores, nan=-1).round(5).tolist()
        )
        tested = replace(given, fingerprint=fingerprint(given.fingerprint, behaviour))
        terms.append(tested.fingerprint)

    shown = tested.name if str(model).lower().startswith("http") else model
    sources = {
        "model": shown,
        "defence": defence,
        "model_fake_label": model_options and model_options.fake_label,
        "trained_on": trained_on,
        "comments": comments,
        "test": test,
        "split_by": split_by,
    }
    chosen = {
        name: value
        for name, value in asdict(settings).items()
        if value != getattr(Settings, name, None) or name == "seed"
    }
    about = About.of(corpus, split, tested.seen is not None)
    with open_run(folder, fingerprint(terms), force, checkpoint=not redact) as run:
        command = _command(data, read, sources | chosen)
        result = run_audit(
            tested,
            split,
            baseline,
            about,
            settings,
            replays,
            workers or Workers(),
            run.checkpoints,
            command,
        )
        report = Report(
            result,
            result.attempts,
            3 if result.errors else int(bool(result.gate and not result.gate.passed)),
        )
        publish(
            run,
            report,
            {"examples.jsonl": "".join(to_json(attempt) + "\n" for attempt in result.attempts)},
        )
        if (
            folder and not given and not redact
        ):  # a model holds its vocabulary, which is the users' words
            save_model(tested, folder / "model", run.key)
    return report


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
        _attackable(data, read),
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
        sorted(opened.known),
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
