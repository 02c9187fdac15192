"""Attacking the test items, a shard at a time: on any workers, and from any checkpoint."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gullible.attacks.loop import Victim, run_attacks
from gullible.attacks.plans import Attack, Attempt, Threat
from gullible.batches import batches
from gullible.corpus.item import POSITIONS, Item
from gullible.detectors import is_ours
from gullible.detectors.scoring import REPEAT_TOLERANCE, TOLERANCE, score_each
from gullible.errors import ModelError
from gullible.parallel import Workers
from gullible.parallel.job import Job
from gullible.progress import note, track
from gullible.storage.runs import Checkpoints
from gullible.studies.audit.checks import Baseline

# Items to a shard. They depend on the items alone, so that the number of workers changes no batch.
_SMALLEST, _LARGEST = 32, 128
_CHECKED = 3
_RATIONED = 256  # calls are shared out well only within a shard

Budgeted = Mapping[str, tuple[Attack, int]]


class Shard(NamedTuple):
    items: list[Item]
    before: list[float]
    calls: float
    settled: frozenset[tuple[str, str]]  # attacks and items that an earlier process finished


def _require_unchanged(victim: Victim, shard: Shard) -> None:
    """A worker may have opened another model under the same name, or a service been redeployed."""
    if victim.meter.left > _SMALLEST * _CHECKED:
        scores = score_each(victim.model.detector, shard.items[:_CHECKED], trusted=True)[0]
        if (np.abs(scores - shard.before[:_CHECKED]) > 5 * REPEAT_TOLERANCE).sum() > len(
            scores
        ) / 2:
            raise ModelError(
                "The model no longer gives the clean scores that it gave at the start. "
                "Was it changed during the audit, or does a worker have another copy?"
            )


def _attack_shard(
    shared: tuple[Victim, Budgeted, Threat], shard: Shard
) -> tuple[list[Attempt], int]:
    victim, attacks, threat = shared
    with victim.meter.apart() as calls, victim.meter.allowing(shard.calls):
        _require_unchanged(victim, shard)
        attempts = run_attacks(
            attacks, replace(victim), shard.items, shard.before, threat, shard.settled
        )
    return attempts, calls[0]


def _still_good(
    saved: Sequence[Attempt], victim: Victim, items: Sequence[Item], threat: Threat
) -> list[Attempt]:
    """What an earlier process found, and this model is sure to give again.

    A built-in model is known by its weights. A user's can change behind the same file or URL, so
    nothing that it survived is believed: only flips are kept, and only if they flip it now.
    """
    searches, by_id = defaultdict(list), {item.id: item for item in items}
    for attempt in saved:
        searches[attempt.attack, attempt.id].append(attempt)
    whole = [own for own in searches.values() if all(a.finished and not a.error for a in own)]
    if not is_ours(victim.model.built_in):
        whole = [own for own in whole if all(map(own[0].flips_in, threat.positions))]
        whole = whole[: int(min(len(whole), victim.meter.left / 50))]
        flips = [own[0] for own in whole]
        attacked = [a.change.applied_to(by_id[a.id]) for a in flips]
        attacked += [
            by_id[a.id].with_added(a.elsewhere, POSITIONS[a.position == "first"])
            if a.elsewhere
            else item
            for a, item in zip(flips, attacked, strict=True)
        ]
        scores = score_each(victim.model.detector, attacked, trusted=True)[0]
        verdicts = victim.model.rule.verdicts(scores, attacked)
        whole = [
            own
            for row, own in enumerate(whole)
            if abs(scores[row] - own[0].after) <= TOLERANCE
            and verdicts[row] == verdicts[row + len(flips)] == own[0].target
        ]
    return [attempt for own in whole for attempt in own]


def attack_all(
    victim: Victim,
    baseline: Baseline,
    attacks: Budgeted,
    threat: Threat,
    rationed: bool,
    workers: Workers,
    checkpoints: Checkpoints,
) -> list[Attempt]:
    """Attempts by attack, k and item. Each shard gets its share of the calls that are left."""
    eligible = np.flatnonzero(baseline.correct).tolist()
    size = _RATIONED if rationed else min(_LARGEST, max(_SMALLEST, -(-len(eligible) // 8)))
    parts = {f"shard {number}": rows for number, rows in enumerate(batches(eligible, size))}
    found = {
        name: _still_good(
            [Attempt(**row) for row in checkpoints.get(name) or ()], victim, baseline.items, threat
        )
        for name in parts
    }
    shards = {
        name: Shard(
            [baseline.items[row] for row in rows],
            baseline.scores[rows].tolist(),
            victim.meter.left * len(rows) / len(eligible),
            frozenset((attempt.attack, attempt.id) for attempt in found[name]),
        )
        for name, rows in parts.items()
    }
    note(f"Attacking {len(eligible):,} items that the model has right")
    results = workers.run(Job(_attack_shard, (victim, attacks, threat)), shards)
    for name, (attempts, calls) in track(results, "Attacking", len(shards)):
        victim.meter.calls += calls
        found[name] += attempts
        checkpoints.put(name, found[name])
    place = {name: n for n, name in enumerate(item.id for item in baseline.items)}
    order = {name: n for n, name in enumerate(attacks)}
    return sorted(
        (attempt for attempts in found.values() for attempt in attempts),
        key=lambda attempt: (order[attempt.attack], attempt.k, place[attempt.id]),
    )
