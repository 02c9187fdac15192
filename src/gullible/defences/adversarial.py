"""Adversarial training: attack the train items, and train again with the attacked copies."""

from dataclasses import replace

from gullible.attacks.lab import Lab
from gullible.attacks.plans import run_attack
from gullible.attacks.search import Search
from gullible.corpus.item import Item
from gullible.detectors.fitting import fit_model
from gullible.detectors.model import Model
from gullible.detectors.protocol import Training, layers
from gullible.errors import GullibleError
from gullible.progress import note
from gullible.seeds import rng_for

_ROUNDS = 3
_ITEMS_A_ROUND = 1500
_BUDGET = 8


def train_adversarially(model: Model, training: Training, k: int) -> Model:
    if model.built_in is None or len(layers(model.detector)) > 1:
        raise GullibleError(
            "`adversarial` retrains an undefended built-in detector. For your own model, "
            "add the flips in an audit's examples.jsonl to its training data, or use `certify`."
        )
    name, planted = model.built_in, list[Item]()
    training = replace(
        training, encoder_name=model.recipe["encoder"], settings=model.recipe["settings"]
    )
    for number in range(_ROUNDS):
        note(f"Adversarial training, round {number + 1} of {_ROUNDS}")
        hosts = training.parts.train
        order = rng_for(training.seed, "adversarial", number).permutation(len(hosts))
        items = [hosts[n] for n in order[:_ITEMS_A_ROUND]]
        search, before = Search(Lab(training, model, 4 * _BUDGET)), model.detector(items).tolist()
        attempts = run_attack(
            "search", search, model.detector, items, before, [k], _BUDGET, model.rule
        )
        planted += [
            item.with_added(a.added, a.position) for item, a in zip(items, attempts, strict=True)
        ]
        model = fit_model(name, replace(training, planted=tuple(planted)))
    return model
