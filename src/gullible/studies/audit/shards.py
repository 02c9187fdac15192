"""Attacking the test items, a shard at a time: on any workers, and from any checkpoint."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gullible.attacks.loop import Victim, run_attacks
from gullible.attacks.plans import Attack, Attempt, Change, Threat
from gullible.batches import batches
from gullible.corpus.item import POSITIONS, Item
from gullible.detectors import is_ours
from gullible.detectors.scoring import REPEAT_TOLERANCE, TOLERANCE, score_each
from gullible.errors import ModelError
from gullible.parallel import Workers
from gullible.parallel.job import Job
from gullible.progress import note, track
from gullible.storage.runs import Checkpoints
from gullible.studies.audit.clean import CleanRun, Samples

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


class ShardResult(NamedTuple):
    attempts: list[Attempt]
    calls: int
    clean_scores: Samples
    largest_gap: float  # between two scores of one input


def _require_unchanged(victim: Victim, shard: Shard) -> None:
    """A worker may have opened another model under the same name, or a service been redeployed."""

    def differs() -> bool:
        scores = score_each(victim.model.detector, shard.items[:_CHECKED], trusted=True)[0]
        tolerance = 5 * REPEAT_TOLERANCE + 8 * victim.noise.jitter
        return bool((np.abs(scores - shard.before[:_CHECKED]) > tolerance).mean() > 0.5)

    # Where answers jump, a few items cannot tell a changed model from an unlucky draw.
    affordable = victim.meter.left > _SMALLEST * _CHECKED
    if affordable and not victim.noise.jumps and all(differs() for _ in range(_CHECKED)):
        raise ModelError(
            "The model no longer gives the clean scores that it gave at the start. "
            "Was it changed during the audit, or does a worker have another copy?"
        )


def _attack_shard(shared: tuple[Victim, Budgeted, Threat], shard: Shard) -> ShardResult:
    victim, attacks, threat = shared
    victim = replace(victim)  # what one shard learns of the noise must not reach the next
    with victim.meter.apart() as calls, victim.meter.allowing(shard.calls):
        _require_unchanged(victim, shard)
        attempts = run_attacks(attacks, victim, shard.items, shard.before, threat, shard.settled)
    return ShardResult(attempts, calls[0], victim.confirm.clean, victim.confirm.noise.largest)


def _reusable(
    saved: Sequence[Attempt], victim: Victim, items: Sequence[Item], threat: Threat
) -> list[Attempt]:
    """What an earlier process found, and this model is sure to give again.

    A built-in model is known by its weights. A user's can change behind the same file or URL, so
    nothing that it survived is believed: only flips are kept, and only if they flip it now.
    """
    searches, by_id = defaultdict(list), {item.id: item for item in items}
    for attempt in saved:
        searches[attempt.attack, attempt.id].append(attempt)
    kept = [own for own in searches.values() if all(a.finished and not a.error for a in own)]
    if not is_ours(victim.model.built_in):
        kept = [own for own in kept if all(map(own[0].flips_in, threat.positions))]
        kept = kept[: int(min(len(kept), victim.meter.left / 50))]
        flips = [own[0] for own in kept]
        attacked = [threat.apply(by_id[a.id], a.change, a.attack) for a in flips]
        attacked += [
            threat.apply(
                by_id[a.id], Change(tuple(a.elsewhere), POSITIONS[a.position == "first"]), a.attack
            )
            if a.elsewhere
            else item
            for a, item in zip(flips, attacked, strict=True)
        ]
        scores = score_each(victim.model.detector, attacked, trusted=True)[0]
        verdicts = victim.model.rule.verdicts(scores, attacked)
        kept = [
            own
            for row, own in enumerate(kept)
            if abs(scores[row] - own[0].after) <= TOLERANCE
            and verdicts[row] == verdicts[row + len(flips)] == own[0].target
        ]
    return [attempt for own in kept for attempt in own]


def attack_all(
    victim: Victim,
    clean: CleanRun,
    attacks: Budgeted,
    threat: Threat,
    rationed: bool,
    workers: Workers,
    checkpoints: Checkpoints,
) -> tuple[list[Attempt], CleanRun]:
    """Attempts by attack, k and item; and the clean run, with what was learnt of the model's noise.

    Each shard gets its share of the calls that are left.
    """
    eligible = np.flatnonzero(clean.correct).tolist()
    size = _RATIONED if rationed else min(_LARGEST, max(_SMALLEST, -(-len(eligible) // 8)))
    parts = {f"shard {number}": rows for number, rows in enumerate(batches(eligible, size))}
    found = {
        name: _reusable(
            [Attempt(**row) for row in checkpoints.get(name) or ()], victim, clean.items, threat
        )
        for name in parts
    }
    shards = {
        name: Shard(
            [clean.items[row] for row in rows],
            clean.scores[rows].tolist(),
            victim.meter.left * len(rows) / len(eligible),
            frozenset((attempt.attack, attempt.id) for attempt in found[name]),
        )
        for name, rows in parts.items()
    }
    note(f"Attacking {len(eligible):,} items that the model has right")
    results = workers.run(Job(_attack_shard, (victim, attacks, threat)), shards)
    clean_scores, largest_gap = Samples(), 0.0
    for name, result in track(results, "Attacking", len(shards)):
        victim.meter.calls += result.calls
        clean_scores |= result.clean_scores
        largest_gap = max(largest_gap, result.largest_gap)
        found[name] += result.attempts
        checkpoints.put(name, found[name])
    attempts = [attempt for own in found.values() for attempt in own]
    flipped = {attempt.id for attempt in attempts if attempt.flipped}
    clean = clean.updated(victim.model.rule, clean_scores, largest_gap, flipped)
    place = {item.id: row for row, item in enumerate(clean.items) if clean.correct[row]}
    order = {name: n for n, name in enumerate(attacks)}
    attempts = [attempt for attempt in attempts if attempt.id in place]
    return sorted(attempts, key=lambda a: (order[a.attack], a.k, place[a.id])), clean
