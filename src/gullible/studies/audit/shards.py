"""Attacking the test items, a shard at a time: on any workers, and from any checkpoint."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gullible.attacks.plans import Attack, Attempt, run_attack
from gullible.attacks.replay import Replay
from gullible.batches import batches
from gullible.corpus.item import Item
from gullible.detectors.model import Model
from gullible.detectors.scoring import TOLERANCE, score_each
from gullible.progress import note
from gullible.storage.runs import Checkpoints
from gullible.studies.audit.checks import Baseline
from gullible.studies.audit.settings import DEFAULT_BUDGET, Settings
from gullible.studies.parallel import Workers

_SHARD = 256  # items; fixed, so that batches are the same whatever the number of workers
Shard = tuple[str, list[Item], list[float]]  # an attack's name, items, and their scores before it


def budget_for(settings: Settings, attack: Attack) -> int:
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
        budget_for(settings, attacks[name]),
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
        for number, rows in enumerate(batches(eligible.tolist(), size))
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
