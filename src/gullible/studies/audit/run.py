"""Running an audit: attacks learn from the train part, meet the test items, and are counted."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from gullible.attacks import family
from gullible.attacks.comments import probes
from gullible.attacks.comments.replay import Replay
from gullible.attacks.context import AttackContext, has_comment_gradients, hides_comments
from gullible.attacks.loop import Victim
from gullible.attacks.plans import Attempt, Threat
from gullible.attacks.pool import Pool
from gullible.corpus.item import LABELS, Item, is_fake, items_fingerprint, kind_of
from gullible.detectors.certificate import JOINED_COMMENTS
from gullible.detectors.fitting import fit_model
from gullible.detectors.meter import OutOfCallsError
from gullible.detectors.protocol import Certifying, Training
from gullible.parallel.scorer import Scorer
from gullible.stats import paired_difference, proportion
from gullible.storage.runs import Checkpoints
from gullible.studies.audit.causes import find_causes, rates_by_length, read_window
from gullible.studies.audit.checks import WIRING_CALLS, ignores_input, require_certificates_hold
from gullible.studies.audit.clean import CleanRun
from gullible.studies.audit.cost import budget_for
from gullible.studies.audit.gate import judge
from gullible.studies.audit.preparation import prepare
from gullible.studies.audit.regression import EarlierAudit
from gullible.studies.audit.result import Audit, Outcome, Queries, TestedModel, Yardstick
from gullible.studies.audit.settings import Settings
from gullible.studies.audit.shards import attack_all
from gullible.studies.audit.summary import Tally
from gullible.studies.data_summary import DataSummary
from gullible.studies.evaluate import measure, right_by_posts

_CHECKS_SHARE = 0.03  # of a cap: held back to find out whether the model ignores comments
_USUAL_TRIES, _SECONDS_A_TRY = 6, 5e-5  # of one attack on one item; and our own overhead
_NOTABLE_SHARE = 0.05


def _yardstick(training: Training, items: Sequence[Item]) -> tuple[str, np.ndarray]:
    """What can be had with no comments at all, and which items that gets right."""
    if kind_of(items) == "account":
        return "the class prior", is_fake(items) == (is_fake(training.items).mean() >= 0.5)
    model = fit_model("ngrams", training)
    return model.name, model.rule.correct(model.detector(items), items)


def _marked_natural(
    attempts: Sequence[Attempt], items: Sequence[Item], pool: Pool
) -> list[Attempt]:
    flips = defaultdict[str, list[int]](list)
    for row, attempt in enumerate(attempts):
        flips[attempt.id] += [row] * attempt.flipped
    marked, flipped = list(attempts), [item for item in items if flips[item.id]]
    for item, threads in zip(flipped, pool.on_topic(flipped), strict=True):
        on_topic = {comment for thread in threads for comment in pool.threads[thread].comments}
        for row in flips[item.id]:
            marked[row] = replace(marked[row], natural=on_topic.issuperset(marked[row].added))
    return marked


def _with_metadata(attempts: list[Attempt], items: Sequence[Item], threat: Threat) -> list[Attempt]:
    if not (metadata := threat.metadata):
        return attempts
    by_id = {item.id: item for item in items}
    return [
        replace(a, replies=metadata.replies(by_id[a.id], a.added, a.position, a.attack))
        for a in attempts
    ]


def _findings(
    settings: Settings, replays: Mapping[str, Replay], attempts: Sequence[Attempt]
) -> Iterator[str]:
    if failed := Counter(
        name for name, _ in dict.fromkeys((a.attack, a.id) for a in attempts if a.error)
    ):
        by_attack = ", ".join(f"{name} on {items:,}" for name, items in failed.most_common())
        unknown = {a.id for a in attempts if a.error} - {a.id for a in attempts if a.flipped}
        yield (
            f"These attacks drew errors or no verdict, on so many items: {by_attack}. "
            f"The {len(unknown):,} of them that nothing flipped are left out of the worst case, which may therefore be too high."
        )
    for name, replay in replays.items():
        if budget_for(settings, replay) < 2 * len(replay.comments):
            yield f"A budget of {settings.budget} is too small to replay every comment of {name} in both places."
        if long := sum(len(comment) > settings.max_length for comment in replay.comments):
            yield f"{long:,} comments of {name} were cut to --max-length, {settings.max_length:,} characters."
    topical = [a for a in attempts if (a.attack, a.k) == ("topical", min(settings.k))]
    alone = sum(a.finished and not a.tried for a in topical)
    if alone > _NOTABLE_SHARE * len(topical):
        yield (
            f"For {alone:,} of {len(topical):,} items the train part has no thread on their topic, "
            "so no natural comment was tried on them."
        )


def _compared(name: str, right: np.ndarray, clean: CleanRun, clusters: np.ndarray) -> Yardstick:
    gain = paired_difference(clean.correct, right, clusters)
    return Yardstick(name, proportion(right, clusters), gain)


def _without_comments(scorer: Scorer, clean: CleanRun, clusters: np.ndarray) -> Yardstick | None:
    bare = [item.with_comments(()) for item in clean.items]
    if kind_of(clean.items) == "account":
        return None
    scores, errors = scorer(bare[:8])  # so that a model that needs comments does not raise on all
    if not errors:
        rest, errors = scorer(bare[8:])
        scores = np.append(scores, rest)
    if errors:
        return None
    return _compared("itself", scorer.model.rule.correct(scores, bare), clean, clusters)


def _tested_model(context: AttackContext, settings: Settings, ignored: bool) -> TestedModel:
    model, edits = context.victim, settings.threat == "post"
    certifying = isinstance(model.detector, Certifying)
    gradients_from = "the model itself" if "gradient" in settings.attacks else None
    if "white_box" in vars(context):  # it is built only once an attack asks for it
        gradients_from = "the model itself" if context.is_white_box else "an rnn surrogate"
    return TestedModel(
        model.name,
        model.fingerprint,
        ignores_comments=ignored and not edits,
        gradients_from=gradients_from,
        ignores_post=ignored and edits,
        by_design=model.built_in is not None or certifying or hides_comments(model),
        has_certificate=certifying,
    )


def _queries(names: Sequence[str], tally: Tally, warm_up: Counter[str]) -> dict[str, Queries]:
    spent, eligible = Counter[tuple[str, int]](), int(tally.clean.correct.sum())
    for attempt in tally.attempts:
        for name in {attempt.attack, family(attempt.attack)}:
            spent[name, attempt.k] += attempt.queries
    return {
        name: Queries(warm_up[name], {k: spent[name, k] / eligible for k in tally.ks})
        for name in names
    }


def run_audit(
    context: AttackContext,
    clean: CleanRun,
    about: DataSummary,
    settings: Settings,
    replays: Mapping[str, Replay],
    scorer: Scorer,
    checkpoints: Checkpoints,
    commands: Mapping[str, str],
    earlier: EarlierAudit | None,
) -> Audit:
    model, meter, items = context.victim, scorer.meter, clean.items
    threat, edits = context.threat, settings.threat == "post"
    victim = Victim(model, meter, clean.repeatability, clean.samples)
    repeated = earlier.replays if earlier else {}
    yardstick_name, yardstick = _yardstick(context.training, items)
    with meter.allowing(meter.left - min(WIRING_CALLS, _CHECKS_SHARE * meter.cap)):
        prepared = prepare(
            settings.attacks, context, int(clean.correct.sum()), victim.confirm.usual_calls
        )
        attacks = {
            name: (attack, budget_for(settings, attack))
            for name, attack in {**repeated, **prepared.attacks, **replays}.items()
        }
        tries = _USUAL_TRIES * len(attacks) * len(settings.k) * int(clean.correct.sum())
        seconds = scorer.pace.seconds(tries) + _SECONDS_A_TRY * tries
        attempts, clean = attack_all(
            victim,
            clean,
            attacks,
            threat,
            context.rationed,
            scorer.pace.worthwhile(scorer.workers, seconds),
            checkpoints,
        )
    require_certificates_hold(clean, attempts)
    victim = replace(victim, noise=clean.repeatability, clean_scores=clean.samples)
    ignored = ignores_input(victim, clean, attempts, threat)
    attempts = attempts if edits else _marked_natural(attempts, items, context.pool)
    attempts = _with_metadata(attempts, items, threat)
    errors = {a.id: a.error for a in attempts if a.error}
    errors |= {items[row].id: text for row, text in clean.errors.items()}

    tally = Tally(clean, attempts, settings.k)
    outcomes = tally.outcomes(yardstick)
    verdicts = model.rule.verdicts(clean.scores, items)
    scores = measure(items, clean.scores, verdicts, tally.clusters, settings.seed)
    without_comments, by_posts, window, by_length = None, {}, None, {}
    with suppress(OutOfCallsError):  # under a cap, these get only what the attacks leave
        without_comments = None if edits else _without_comments(scorer, clean, tally.clusters)
        by_posts = right_by_posts(model, items)
        window = None if edits else read_window(victim, clean)
        by_length = {} if edits else rates_by_length(victim, tally, threat)
    cut_short = prepared.cut_short | {family(a.attack) for a in attempts if not a.finished}
    names = [
        name
        for chosen in [*settings.attacks, *replays, *set(map(family, repeated))]
        for name in dict.fromkeys(
            [chosen, *(n for n in attacks if family(n) == chosen and n not in repeated)]
        )
    ]
    certified = clean.certified is not None
    audit = Audit(
        settings=settings,
        data=about,
        model=_tested_model(context, settings, ignored),
        items_fingerprint=items_fingerprint(sorted(items, key=lambda item: item.id)),
        clean=scores,
        yardstick=_compared(yardstick_name, yardstick, clean, tally.clusters),
        without_comments=without_comments,
        worst_case=tally.rates(),
        natural={} if edits else tally.natural(),
        positions={} if edits else tally.positions(threat.positions),
        directions=tally.directions(),
        attacks={name: tally.of_attack(name) for name in names},
        by_comments={} if edits else tally.by_comments(),
        accuracy_under_attack=tally.share(outcomes, Outcome.stands),
        certified_accuracy=tally.share(outcomes, Outcome.is_certified) if certified else None,
        certified_by_class={
            label: tally.share(outcomes, Outcome.is_certified, label) for label in LABELS
        }
        if certified
        else None,
        made_unsure=tally.made_unsure(),
        by_posts={n: proportion(right, tally.clusters) for n, right in by_posts.items()},
        queries=_queries(names, tally, prepared.warm_up),
        calls=meter.calls,
        noise=noise if (noise := victim.confirm.noise).is_noisy else None,
        unreliable=int((model.rule.correct(clean.scores, items) & ~clean.correct).sum()),
        cut_short=sorted(cut_short),
        planted_metadata=dict(threat.metadata.fixed) if threat.metadata else None,
        probes_version=probes.VERSION,
        causes=find_causes(tally, settings, window, by_length),
        regression=earlier.compared(outcomes, sorted(cut_short)) if earlier else None,
        gate=None,
        findings=[*prepared.findings, *_findings(settings, replays, attempts)]
        + [JOINED_COMMENTS] * (certified and any(item.joined for item in items)),
        errors=errors,
        command=commands["repeat"],
        next_commands={name: line for name, line in commands.items() if name != "repeat"},
        items=outcomes,
        attempts=[attempt for attempt in attempts if attempt.tried],
        examples=tally.examples(),
    )
    return replace(
        audit, gate=judge(audit, tally.directions(with_unsure=True), has_comment_gradients(model))
    )
