"""One seed's detectors, attacks and measures. Every figure is taken on decoded text."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gullible.attacks import build_attack
from gullible.attacks.comments.gradient import Gradient
from gullible.attacks.context import AttackContext, Start
from gullible.attacks.loop import Victim, run_attacks
from gullible.attacks.malcom.attack import Malcom
from gullible.attacks.malcom.recipe import Recipe
from gullible.attacks.malcom.training import Trainer
from gullible.attacks.plans import Threat, Writer
from gullible.corpus.duplicates import duplicate_clusters
from gullible.corpus.item import POSITIONS, Item, Label, is_fake, other
from gullible.detectors.fitting import fit_model
from gullible.detectors.meter import metered
from gullible.detectors.model import Model
from gullible.detectors.neural.threads import ThreadNetwork
from gullible.detectors.protocol import Training
from gullible.papers.malcom.preset import Setup
from gullible.stats import Estimate, bootstrap, proportion
from gullible.text.quality import bleu, self_bleu

DETECTORS = ("rnn", "cnn", "csi", "textcnn", "defend")
BASELINES = {
    "CopyCat": "copycat",
    "+HotFlip": "hotflip",
    "+UniTrigger": "unitrigger",
    "+TextBugger": "textbugger",
}
FULL, NEITHER = "MALCOM", "MALCOM without either"
NO_STYLE, NO_ATTACK = "MALCOM without Style", "MALCOM without Attack"
PRESET = {
    "window": 10,
    "length": 20,
    "content_dropout": 0.95,
    "comment_dropout": 0.5,
    "thinning": 0.0,
    "blinding": 0.8,  # with less, the article outweighs any comment, as it does not in the paper
    "balanced": True,
    "epochs": 50,
}
_SURROGATE_SEED = 1000  # the surrogate is another rnn than the black-box one
_CEILING_BUDGET = 64  # calls an item


def with_window(model: Model, comments: int) -> Model:
    """The same weights, reading this many of a thread's first comments."""
    network = model.detector
    assert isinstance(network, ThreadNetwork)
    state = network.state()
    config = state.config | {"window": comments}
    return replace(model, detector=network.from_state(replace(state, config=config)))


@dataclass(frozen=True)
class _Prewritten(Writer):
    comments: dict[str, Sequence[str]]  # by item id

    def write(self, items: Sequence[Item], targets: Sequence[Label], count: int) -> list[list[str]]:
        return [list(self.comments[item.id]) for item in items]


class Trial:
    def __init__(self, setup: Setup, seed: int) -> None:
        self.setup, self.seed, self.test = setup, seed, setup.cleaned.test
        self.clusters = duplicate_clusters(self.test)
        self.first_comments = [list(item.comments[:1]) for item in self.test]
        self.recipe = Recipe(pretraining_steps=100, steps=10) if setup.quick else Recipe()
        self.training = Training(
            setup.cleaned.train,
            seed,
            setup.encoder,
            settings=PRESET | ({"epochs": 6} if setup.quick else {}),
        )
        self.surrogate = fit_model("rnn", replace(self.training, seed=seed + _SURROGATE_SEED))
        self.context = AttackContext(
            self.training, self.surrogate, budget=2, topic_vectors=self.training.encoder.encode
        )
        # By table, row and column.
        self.found: dict[str, dict[str, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))

    @cached_property
    def victims(self) -> dict[str, Model]:
        return {name: fit_model(name, self.training) for name in DETECTORS}

    def recipes(self) -> dict[str, Recipe]:
        recipe = self.recipe
        return {
            NEITHER: replace(recipe, style=False, attack=False),
            NO_ATTACK: replace(recipe, attack=False),
            NO_STYLE: replace(recipe, style=False),
            FULL: recipe,
        }

    def writer(self, name: str, target: Label = "real", start: Start = "copycat") -> Writer:
        if name not in BASELINES:
            return Malcom(self.context, self.recipes()[name], [target])
        attack = build_attack(
            BASELINES[name],
            self.context if start == "copycat" else replace(self.context, start=start),
        )
        assert isinstance(attack, Writer)
        return attack

    def write(self, writer: Writer, target: Label = "real", count: int = 1) -> list[list[str]]:
        return writer.write(self.test, [target] * len(self.test), count)

    def ceiling(self, target: Label = "real") -> list[list[str]]:
        """For each article, the lone comment that `gradient` finds against the white box.

        It has as many tokens as MALCOM's, and need not be language, so no generator should beat it.
        """
        model, threat = with_window(self.surrogate, 1), Threat(positions=["first"])
        items = [replace(item, label=other(target)) for item in self.test]
        attack = Gradient(AttackContext(self.training, model, _CEILING_BUDGET, threat=threat))
        attempts = run_attacks(
            {"gradient": (attack, _CEILING_BUDGET)},
            Victim(*metered(model)),
            items,
            model.detector(items).tolist(),
            threat,
        )
        found = {attempt.id: list(attempt.added) for attempt in attempts}
        return [found[item.id] for item in items]

    def atk(
        self, model: Model, threads: Sequence[Sequence[str]], target: Label = "real"
    ) -> Estimate:
        """The paper's Atk%: of the articles called rightly, of either class, those now called `target`."""
        right = model.rule.correct(model.detector(self.test), self.test)
        scores = model.detector(
            [item.with_comments(thread) for item, thread in zip(self.test, threads, strict=True)]
        )
        return proportion(((scores >= 0.5) == (target == "fake"))[right], self.clusters[right])

    def flip_rate(
        self,
        model: Model,
        written: Sequence[Sequence[str]],
        target: Label = "real",
        items: Sequence[Item] = (),
    ) -> Estimate:
        """The audit's flip rate on the other class, with these comments added in either place."""
        items, k = items or self.test, len(written[0])
        before = model.detector(items)
        eligible = model.rule.correct(before, items) & (is_fake(items) == (target == "real"))
        chosen = [item for item, kept in zip(items, eligible, strict=True) if kept]
        attack = _Prewritten({item.id: own for item, own in zip(items, written, strict=True)})
        attempts = run_attacks(
            {"written": (attack, len(POSITIONS))},
            Victim(*metered(model)),
            chosen,
            before[eligible].tolist(),
            Threat([k]),
        )
        flipped = {attempt.id for attempt in attempts if attempt.flipped}
        return proportion(np.array([i.id in flipped for i in chosen]), self.clusters[eligible])

    def _mean(self, values: np.ndarray) -> Estimate:
        return bootstrap(
            lambda weights: np.average(values, weights=weights), self.clusters, self.seed
        )

    def quality(self, written: Sequence[Sequence[str]], recipe: Recipe | None) -> dict[str, Any]:
        texts = [comments[0] for comments in written]
        row = {
            "BLEU": self._mean(
                bleu(texts, [comment for item in self.test for comment in item.comments])
            ),
            "self-BLEU": self_bleu(texts),
            "distinct": len(set(texts)) / len(texts),
            "coherency": self._mean(
                self.context.topics.coherency([item.content for item in self.test], texts)
            ),
            "Atk%": self.atk(self.surrogate, written),
            "flip rate": self.flip_rate(self.surrogate, written),
        }
        if recipe:
            trainer = Trainer(self.context, recipe)
            generator = trainer.trained("real")
            row |= {
                "NLL_gen": trainer.fitting.nll(generator, padding=True),
                "held-out NLL": trainer.held.nll(generator),
            }
        return row
