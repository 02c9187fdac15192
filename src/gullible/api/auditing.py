"""Auditing a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from gullible.api.options.command_line import audit_commands
from gullible.api.options.model import ModelOptions
from gullible.api.options.public import public
from gullible.api.reading import read_data, read_test
from gullible.api.results import Place, Report, as_path, publish
from gullible.api.sources.inputs import inputs
from gullible.api.sources.models import ModelSource, open_model, with_rule
from gullible.api.sources.stored import model_state
from gullible.attacks import choose_attacks, require_known
from gullible.attacks.comments.replay import read_replays
from gullible.attacks.context import AttackContext, Start, has_comment_gradients
from gullible.attacks.plans import Attack, Controls, Threat
from gullible.corpus.folds import sample
from gullible.corpus.item import Item, items_fingerprint
from gullible.corpus.options import ReadOptions
from gullible.corpus.read import Data
from gullible.corpus.splits import SplitBy, split_corpus
from gullible.defences.probes import require_same_model
from gullible.detectors import DEFAULTS
from gullible.detectors.fitting import fit_model
from gullible.detectors.meter import metered
from gullible.detectors.model import Model
from gullible.detectors.protocol import Training
from gullible.errors import GullibleError, IncompleteError
from gullible.parallel import Workers
from gullible.parallel.scorer import Scorer
from gullible.progress import note
from gullible.report import describe
from gullible.report.audit.junit import to_junit
from gullible.report.markdown import to_markdown
from gullible.storage.files import to_json
from gullible.storage.fingerprints import fingerprint
from gullible.storage.folders import state_files
from gullible.storage.runs import REPORT, checkpoints_of, open_run
from gullible.studies.audit.causes import slice_values
from gullible.studies.audit.clean import CleanRun, run_clean
from gullible.studies.audit.cost import affordable_items, most_calls
from gullible.studies.audit.journal import paying_once
from gullible.studies.audit.redaction import redacted
from gullible.studies.audit.regression import EXAMPLES, EarlierAudit
from gullible.studies.audit.result import Audit
from gullible.studies.audit.run import run_audit
from gullible.studies.audit.settings import DEFAULT_BUDGET, Settings, choose_threat, default_ks
from gullible.studies.data_summary import DataSummary
from gullible.text.encoder import chosen_encoder


@public
def audit(
    data: Data,
    out: Place | None = None,
    *,
    model: ModelSource = None,
    defence: Place | None = None,
    model_options: ModelOptions | None = None,
    threshold: float | None = None,
    trained_on: Data | None = None,
    threat: Controls | None = None,
    attacks: Sequence[str] | str | None = None,
    k: Sequence[int] | int | None = None,
    budget: int | None = None,
    max_length: int = Threat.max_length,
    position: Literal["any", "first", "last"] = "any",
    comment_field: Mapping[str, Any] | None = None,
    max_calls: int | None = None,
    dry_run: bool = False,
    limit: int | None = None,
    comments: Place | None = None,
    start: Start = "copycat",
    unsure_margin: float = 0.0,
    max_flip_rate: float | None = None,
    min_accuracy: float | None = None,
    min_certified_accuracy: float | None = None,
    allow_ignores_comments: bool = False,
    baseline: Place | None = None,
    slice_by: str | None = None,
    redact: bool = False,
    test: Data | None = None,
    split_by: SplitBy | None = None,
    encoder: str | None = None,
    seed: int = 0,
    force: bool = False,
    read: ReadOptions | None = None,
    workers: Workers | None = None,
    device: str | None = None,
) -> Report[Any]:
    """Find the planted comments, or the edits to a post, that overturn a model's verdicts.

    With no model, train one first: `rnn`, or for articles the default detector.
    """
    arguments = dict(locals())
    sources = inputs(
        data, test, trained_on, comments, encoder, read, model_options, models=[model, defence]
    )
    earlier = EarlierAudit.read(Path(baseline)) if baseline else None
    if earlier:
        sources.append(earlier.folder / REPORT)
    with open_run(None if dry_run else as_path(out), force, sources) as run:
        asked = attacks.split(",") if isinstance(attacks, str) else attacks
        require_known(asked)  # before any work
        if model is None and defence:
            raise GullibleError("--defence goes with the --model that it was built for.")
        if redact and run and run.reads_own_model:
            raise GullibleError(
                f"{run.folder} holds the model under test, and so the data's words. With --redact, choose another --out."
            )
        corpus = read_data(data, read)
        if threat is None and corpus.kind == "article":
            note(
                "No comments were found, so the attacks edit the post. If there are some, give --column comments=NAME or --comments-table FILE."
            )
        threat = choose_threat(corpus, arguments)
        detector = DEFAULTS["article"] if corpus.kind == "article" else "rnn"
        replays = read_replays(Path(comments)) if comments else {}
        given = None
        if model is not None:
            given = open_model(
                model, defence, model_options, threshold, trained_on, read, probe=False
            )
            given.require_kind(corpus.kind)
            threshold = given.rule.threshold
        has_gradients = not given or has_comment_gradients(given)
        settings = Settings.of(
            arguments,
            threat=threat,
            attacks=choose_attacks(asked, has_gradients, threat),
            k=default_ks(corpus.items) if k is None else sorted(set(np.atleast_1d(k).tolist())),
            threshold=0.5 if threshold is None else threshold,
            max_calls=given.max_calls if given and max_calls is None else max_calls,
        )
        split = split_corpus(
            corpus, seed, split_by, read_test(test, read), given.known if given else None
        )
        items = sample(split.test, affordable_items(settings, given), seed)
        method = (
            f"{split}; {len(items):,} of those sampled" if len(items) < len(split.test) else split
        )
        note(f"Split: {method}")
        slice_values(items, slice_by)
        if earlier:
            earlier.require_comparable(settings, items)
        extra_attacks: dict[str, Attack] = {**replays, **(earlier.replays if earlier else {})}

        training = Training(split.train, seed, encoder)
        context = AttackContext(
            training,
            given or Model(_untrained, detector, ""),
            budget or DEFAULT_BUDGET,
            start,
            settings.threat_model(split.train),
            other_items=split.test,
        )
        if dry_run:
            return Report(most_calls(context, items, settings, extra_attacks))
        paid = bool(given and given.max_calls)
        if paid:
            cost = most_calls(context, items, settings, extra_attacks)
            note(
                f"Estimate: at most {cost.calls:,} calls of {cost.model}, for {cost.items:,} test items. --max-calls sets the cap."
            )
        terms = [
            "audit",
            to_json([settings, extra_attacks, chosen_encoder(encoder)]),
            training.fingerprint,
            items_fingerprint(items),
        ]
        if not given:
            checkpoints_of(run, fingerprint(terms))  # before the training, not after it
        tested = with_rule(given or fit_model(detector, training), threshold, unsure_margin)
        about = DataSummary.of(corpus, method, tested.seen is not None)
        commands = audit_commands(arguments, settings, corpus.kind)

        def audit_of(model: Model) -> Audit:
            victim, meter = metered(model, settings.max_calls)
            if defence is not None:
                require_same_model(meter, victim.probes or (), defence)
            # A paid model's requests are concurrent already, and one process must count them.
            scorer = Scorer(victim, meter, workers if workers and not paid else Workers())
            clean = run_clean(victim, items, scorer, certify=threat == "comments")
            victim = _known_by_its_scores(victim, clean) if given else victim
            noise = clean.repeatability
            attacking = replace(context, victim=victim, meter=meter, scorer=scorer)
            attacking.noise = noise.jitter if noise.is_noisy else noise.largest
            attacking.rationed = (
                bool(settings.max_calls)
                and most_calls(context, items, settings, extra_attacks).binds
            )
            key = fingerprint([*terms, victim.fingerprint] if given else terms)
            checkpoints = checkpoints_of(run, key, resume=not (redact or paid))
            return run_audit(
                attacking, clean, about, settings, replays, scorer, checkpoints, commands, earlier
            )

        before = tested.usage.copy()
        if paid and run and not redact:
            result = paying_once(audit_of, tested, run, settings.max_calls)
        else:
            result = audit_of(tested)
        result = replace(result, usage={name: n - before[name] for name, n in tested.usage.items()})
        result = redacted(result) if redact else result
        report = Report(result, result.attempts, _exit_code(result))
        if run:
            # A model's vocabulary is the users' words, so a redacted run does not keep it.
            publish(run, report, _files(result, None if given or redact else tested, run.key))
    return report


def _exit_code(result: Audit) -> int:
    if result.errors:
        return IncompleteError.exit_code
    return int(result.gate is not None and not result.gate.passed)


def _files(result: Audit, trained: Model | None, key: str) -> dict[str, bytes]:
    """What an audit's folder holds beside the report."""
    files = {
        EXAMPLES: "".join(to_json(attempt) + "\n" for attempt in result.attempts).encode(),
        "junit.xml": to_junit(result),
        "summary.md": to_markdown(describe(result)).encode(),
    }
    if trained:
        stored = state_files(model_state(trained, key))
        files |= {f"model/{name}": content for name, content in stored.items()}
    return files


def _untrained(items: Sequence[Item]) -> np.ndarray:
    raise AssertionError("The model is trained only once the run is known to be real.")


def _known_by_its_scores(model: Model, clean: CleanRun) -> Model:
    """A user's model can change behind the same file or URL, so its scores join its fingerprint."""
    scores = None if model.built_in else np.nan_to_num(clean.scores, nan=-1).round(5).tolist()
    return replace(model, fingerprint=fingerprint(model.fingerprint, scores))
