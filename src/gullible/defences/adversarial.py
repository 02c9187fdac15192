"""Adversarial training: attack the train items, and train again with the attacked copies."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gullible.attacks import build_attack
from gullible.attacks.context import AttackContext
from gullible.attacks.loop import Victim, run_attacks
from gullible.attacks.metadata import CommentMetadata
from gullible.attacks.plans import Attempt, Threat
from gullible.corpus.item import LABELS, Item
from gullible.detectors.fitting import fit_model
from gullible.detectors.meter import metered
from gullible.detectors.model import Model
from gullible.detectors.protocol import Training, layers
from gullible.errors import GullibleError
from gullible.progress import note
from gullible.seeds import rng_for

_ROUNDS = 3
_ITEMS_A_ROUND = 1000
_BUDGET = 8


def attacked_both_ways(
    items: Sequence[Item], attempts: Sequence[Attempt], rng: np.random.Generator, threat: Threat
) -> list[Item]:
    """Each item with its own attack, and again with one that was made for the other class.

    Planted under one class alone, a comment would become a sign of that class, and flip the
    retrained model more easily than it did the first.
    """
    opposed = {t: [a for a in attempts if a.target != t] or attempts for t in LABELS}
    return [
        threat.apply(item, attempt.change, attempt.attack)
        for item, own in zip(items, attempts, strict=True)
        for attempt in (own, opposed[own.target][int(rng.integers(len(opposed[own.target])))])
    ]


def attacked_copies(
    context: AttackContext, names: Sequence[str], k: int, number: int = 0
) -> list[Item]:
    """Two copies of each of some train items, with these attacks' comments and their true labels."""
    training, model = context.training, context.victim
    context.threat = Threat([k], metadata=CommentMetadata.of(training.items, {}, training.seed))
    rng, hosts = rng_for(training.seed, "adversarial", number), training.parts.train
    count = context.afford(_ITEMS_A_ROUND * _BUDGET, 0.5) // _BUDGET
    items = [hosts[n] for n in rng.permutation(len(hosts))[:count]]
    before = context.ask(items)
    items = [item for item, score in zip(items, before, strict=True) if not np.isnan(score)]
    attacks = {}
    for name in names:
        with context.allowing(0.25):
            attacks[name] = build_attack(name, context), _BUDGET
    assert context.meter
    victim, scores = Victim(model, context.meter), before[~np.isnan(before)].tolist()
    attempts = [a for a in run_attacks(attacks, victim, items, scores, context.threat) if a.added]
    by_id = {item.id: item for item in items}
    return attacked_both_ways(
        [by_id[attempt.id] for attempt in attempts], attempts, rng, context.threat
    )


def train_adversarially(model: Model, training: Training, k: int) -> Model:
    if model.built_in is None or len(layers(model.detector)) > 1:
        raise GullibleError(
            "`adversarial` retrains an undefended built-in detector. "
            "For your own model, --export FILE gives the attacked items to retrain on."
        )
    name, planted = model.built_in, list[Item]()
    training = replace(
        training, encoder_name=model.recipe["encoder"], settings=model.recipe["settings"]
    )
    for number in range(_ROUNDS):
        note(f"Adversarial training, round {number + 1} of {_ROUNDS}")
        victim, meter = metered(model)
        context = AttackContext(training, victim, 4 * _BUDGET, meter=meter)
        planted += attacked_copies(context, ["search"], k, number)
        model = fit_model(name, replace(training, planted=tuple(planted)))
    return model
