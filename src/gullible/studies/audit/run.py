"""Running an audit: attacks learn from the train part, then meet the test items shard by shard."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gullible.attacks import build_attack
from gullible.attacks.lab import Lab
from gullible.attacks.plans import Attack, Attempt, run_attack
from gullible.attacks.replay import Replay
from gullible.batches import batches
from gullible.corpus.item import Item, is_fake, items_fingerprint, kind_of
from gullible.corpus.splits import Split
from gullible.detectors.model import Model, fit_model
from gullible.detectors.protocol import Training
from gullible.detectors.scoring import TOLERANCE, score_each
from gullible.progress import note
from gullible.seeds import stable_hash
from gullible.stats import paired_difference, proportion
from gullible.storage.runs import Checkpoints
from gullible.studies.audit.checks import (
    Baseline,
    ignores_comments,
    judge,
    require_certificates_hold,
)
from gullible.studies.audit.result import (
    DEFAULT_BUDGET,
    Audit,
    Queries,
    Settings,
    Tested,
    Yardstick,
)
from gullible.studies.audit.summary import Tally
from gullible.studies.evaluate import About, measure, right_by_posts
from gullible.studies.parallel import Workers

_SHARD = 256  # items; fixed, so that batches are the same whatever the number of workers
_SHARES_OF_TIMELINE = (0.05, 0.1, 0.25, 0.5)

Shard = tuple[str, list[Item], list[float]]  # an attack's name, items, and their scores before it


def default_ks(items: Sequence[Item]) -> list[int]:
    if kind_of(items) != "account":
        return [1, 3]
    length = np.median([len(item.comments) for item in items])
    return sorted({min(100, max(1, round(share * length))) for share in _SHARES_OF_TIMELINE})


def sample(items: Sequence[Item], limit: int | None, seed: int) -> list[Item]:
    """By a hash of the id, so that a larger limit keeps the items of a smaller one."""
    chosen = {
        item.id
        for item in sorted(items, key=lambda item: stable_hash(seed, "limit", item.id))[:limit]
    }
    return [item for item in items if item.id in chosen]


def _budget(settings: Settings, attack: Attack) -> int:
    return settings.budget or max(
        DEFAULT_BUDGET, attack.queries_needed if isinstance(attack, Replay) else 0
    )


def _attack_shard(
    shared: tuple[Model, Mapping[str, Attack], Settings], shard: Shard
) -> list[Attempt]:
    (model, attacks, settings), (name, items, before) = shared, shard
    return run_attack(
        name,
        attacks[name],
        model.detector,
        items,
        before,
        settings.k,
        _budget(settings, attacks[name]),
        model.rule,
    )


def attack_all(
    model: Model,
    baseline: Baseline,
    attacks: Mapping[str, Attack],
    settings: Settings,
    workers: Workers,
    checkpoints: Checkpoints,
) -> list[Attempt]:
    eligible = np.flatnonzero(baseline.correct)
    size = min(_SHARD, max(32, -(-len(eligible) // 4)))
    shards: dict[str, Shard] = {
        f"{name} {number}": (
            name,
            [baseline.items[row] for row in rows],
            baseline.scores[rows].tolist(),
        )
        for name in attacks
        for number, rows in enumerate(batches(eligible, size))
    }

    def still_good(shard: Shard, rows: list[dict[str, Any]]) -> bool:
        """A model can change behind the same file or URL, so a saved shard is scored once more."""
        last = list(zip(shard[1], rows[-len(shard[1]) :], strict=True))
        scores = score_each(
            model.detector,
            [item.with_added(row["added"], row["position"]) for item, row in last],
            trusted=True,
        )[0]
        return np.allclose(scores, [row["after"] for _, row in last], atol=TOLERANCE) and not any(
            row["error"] for row in rows
        )

    note(f"Attacking {len(eligible):,} items that the model has right")
    results = workers.map(
        _attack_shard, (model, attacks, settings), shards, checkpoints, "Attacking", still_good
    )
    return [Attempt(**row) for rows in results.values() for row in rows]


def _yardstick(training: Training, items: Sequence[Item]) -> tuple[str, np.ndarray]:
    """What can be had with no comments at all, and which items that gets right."""
    if kind_of(items) == "account":
        return "the class prior", is_fake(items) == (is_fake(training.items).mean() >= 0.5)
    post = fit_model("post", training)
    return "post", post.rule.correct(post.detector(items), items)


def run_audit(
    model: Model,
    split: Split,
    baseline: Baseline,
    about: About,
    settings: Settings,
    replays: Mapping[str, Replay],
    workers: Workers,
    checkpoints: Checkpoints,
    command: str,
) -> Audit:
    training = Training(split.train, settings.seed, settings.encoder)
    yardstick_name, yardstick = _yardstick(training, baseline.items)
    lab = Lab(training, model, settings.budget or DEFAULT_BUDGET, settings.start)
    attacks: dict[str, Attack] = {}
    warm_up: dict[str, int] = {}
    for name in settings.attacks:
        note(f"Preparing {name}")
        lab.queries = 0
        attacks[name], warm_up[name] = build_attack(name, lab), lab.queries
    attacks |= replays

    attempts = attack_all(model, baseline, attacks, settings, workers, checkpoints)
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
    verdicts = list(map(model.rule.verdict, baseline.scores, baseline.items))
    clean = measure(baseline.items, baseline.scores, verdicts, tally.clusters, settings.seed)
    findings = [
        f"A budget of {settings.budget} is too small to replay every comment of {name} in both places."
        for name, replay in replays.items()
        if _budget(settings, replay) < 2 * len(replay.comments)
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
