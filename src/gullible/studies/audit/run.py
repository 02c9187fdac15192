"""Running an audit: attacks learn from the train part, meet the test items, and are counted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gullible.attacks import build_attack
from gullible.attacks.lab import Lab
from gullible.attacks.plans import Attack
from gullible.attacks.replay import Replay
from gullible.corpus.item import Item, is_fake, items_fingerprint, kind_of
from gullible.detectors.fitting import fit_model
from gullible.detectors.model import Model
from gullible.detectors.protocol import Training
from gullible.progress import note
from gullible.stats import paired_difference, proportion
from gullible.storage.runs import Checkpoints
from gullible.studies.about import About
from gullible.studies.audit.checks import Baseline, ignores_comments, require_certificates_hold
from gullible.studies.audit.gate import judge
from gullible.studies.audit.result import Audit, Queries, Tested, Yardstick
from gullible.studies.audit.settings import DEFAULT_BUDGET, Settings
from gullible.studies.audit.shards import attack_all, budget_for
from gullible.studies.audit.summary import Tally
from gullible.studies.evaluate import measure, right_by_posts
from gullible.studies.parallel.scorer import Scorer


def _yardstick(training: Training, items: Sequence[Item]) -> tuple[str, np.ndarray]:
    """What can be had with no comments at all, and which items that gets right."""
    if kind_of(items) == "account":
        return "the class prior", is_fake(items) == (is_fake(training.items).mean() >= 0.5)
    post = fit_model("post", training)
    return "post", post.rule.correct(post.detector(items), items)


def run_audit(
    model: Model,
    training: Training,
    baseline: Baseline,
    about: About,
    settings: Settings,
    replays: Mapping[str, Replay],
    scorer: Scorer,
    checkpoints: Checkpoints,
    command: str,
) -> Audit:
    yardstick_name, yardstick = _yardstick(training, baseline.items)
    lab = Lab(training, model, settings.budget or DEFAULT_BUDGET, settings.start, scorer)
    attacks: dict[str, Attack] = {}
    warm_up: dict[str, int] = {}
    for name in settings.attacks:
        note(f"Preparing {name}")
        lab.queries = 0
        attacks[name], warm_up[name] = build_attack(name, lab), lab.queries
    attacks |= replays

    attempts = attack_all(model, baseline, attacks, settings, scorer.workers, checkpoints)
    require_certificates_hold(baseline, attempts)
    deaf = ignores_comments(model, baseline, attempts)
    errors = {a.id: a.error for a in attempts if a.error} | {
        baseline.items[row].id: text for row, text in baseline.errors.items()
    }
    if settings.redact:  # an exception's message may quote the text that caused it
        errors = dict.fromkeys(errors, "The model raised an error.")
        attempts = [
            replace(a, added=["[redacted]"] * len(a.added), error=a.error and errors[a.id])
            for a in attempts
        ]

    tally = Tally(baseline, attempts, settings.k)
    verdicts = model.rule.verdicts(baseline.scores, baseline.items)
    clean = measure(baseline.items, baseline.scores, verdicts, tally.clusters, settings.seed)
    findings = [
        f"A budget of {settings.budget} is too small to replay every comment of {name} in both places."
        for name, replay in replays.items()
        if budget_for(settings, replay) < 2 * len(replay.comments)
    ]
    own = model.built_in is None and baseline.certified is None
    gradients = "the model itself" if lab.is_white_box else "an rnn surrogate"
    return Audit(
        settings=settings,
        data=about,
        model=Tested(
            model.name, model.fingerprint, deaf, gradients if "white_box" in vars(lab) else None
        ),
        items_fingerprint=items_fingerprint(sorted(baseline.items, key=lambda item: item.id)),
        clean=clean,
        yardstick=Yardstick(
            yardstick_name,
            proportion(yardstick, tally.clusters),
            paired_difference(baseline.correct, yardstick, tally.clusters),
        ),
        worst_case=tally.rates(),
        directions=tally.directions(),
        attacks={name: tally.rates(attack=name) for name in attacks},
        by_comments=tally.by_comments(),
        accuracy_under_attack=tally.accuracy_under_attack(),
        certified_accuracy=tally.certified_accuracy(),
        made_unsure=tally.made_unsure(),
        by_posts={
            n: proportion(right, tally.clusters)
            for n, right in right_by_posts(model, baseline.items).items()
        },
        queries={
            name: Queries(
                warm_up.get(name, 0),
                {
                    k: float(np.mean([a.queries for a in attempts if (a.attack, a.k) == (name, k)]))
                    for k in tally.ks
                },
            )
            for name in attacks
        },
        gate=judge(settings, tally.directions(), clean.accuracy, miswired=deaf and own),
        findings=findings,
        errors=errors,
        command=command,
        items=tally.outcomes(yardstick),
        attempts=attempts,
        examples=[] if settings.redact else tally.examples(),
    )
