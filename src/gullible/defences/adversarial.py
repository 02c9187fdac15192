"""Adversarial training: attack the train items, and train again with the attacked copies."""

from dataclasses import replace

from gullible.attacks.lab import Lab
from gullible.attacks.plans import run_attack
from gullible.attacks.search import Search
from gullible.corpus.item import Item
from gullible.detectors.model import Model, fit_model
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
        items = {
            hosts[n].id: hosts[n]
            for n in rng_for(training.seed, "adversarial", number).permutation(len(hosts))[
                :_ITEMS_A_ROUND
            ]
        }
        search, chosen = Search(Lab(training, model, 4 * _BUDGET)), list(items.values())
        attempts = run_attack(
            "search",
            search,
            model.detector,
            chosen,
            model.detector(chosen).tolist(),
            [k],
            _BUDGET,
            model.rule,
        )
        planted += [items[a.id].with_added(a.added, a.position) for a in attempts]
        model = fit_model(name, replace(training, planted=tuple(planted)))
    return model
