"""Adversarial training: attack the train items, and train again with the attacked copies."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gullible.attacks.comments.search import Search
from gullible.attacks.context import AttackContext
from gullible.attacks.loop import Victim, run_attacks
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
    items: Sequence[Item], attempts: Sequence[Attempt], rng: np.random.Generator
) -> list[Item]:
    """Each item with its own attack, and again with one that was made for the other class.

    Planted under one class alone, a comment would become a sign of that class, and flip the
    retrained model more easily than it did the first.
    """
    opposed = {t: [a for a in attempts if a.target != t] or attempts for t in LABELS}
    return [
        item.with_added(attempt.added, attempt.position)
        for item, own in zip(items, attempts, strict=True)
        for attempt in (own, opposed[own.target][int(rng.integers(len(opposed[own.target])))])
    ]


def train_adversarially(model: Model, training: Training, k: int) -> Model:
    if model.built_in is None or len(layers(model.detector)) > 1:
        raise GullibleError(
            "`adversarial` retrains an undefended built-in detector. "
            "For your own model, use `certify`."
        )
    name, planted = model.built_in, list[Item]()
    training = replace(
        training, encoder_name=model.recipe["encoder"], settings=model.recipe["settings"]
    )
    for number in range(_ROUNDS):
        note(f"Adversarial training, round {number + 1} of {_ROUNDS}")
        hosts, rng = training.parts.train, rng_for(training.seed, "adversarial", number)
        items = [hosts[n] for n in rng.permutation(len(hosts))[:_ITEMS_A_ROUND]]
        threat, before = Threat([k]), model.detector(items).tolist()
        search = Search(AttackContext(training, model, 4 * _BUDGET, threat=threat))
        attacks = {"search": (search, _BUDGET)}
        attempts = run_attacks(attacks, Victim(*metered(model)), items, before, threat)
        planted += attacked_both_ways(items, attempts, rng)
        model = fit_model(name, replace(training, planted=tuple(planted)))
    return model
