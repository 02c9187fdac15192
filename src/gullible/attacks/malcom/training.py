"""Algorithm 1: pre-train G by maximum likelihood, then take the Style and Attack steps in turn."""

from dataclasses import asdict
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from gullible.attacks.context import AttackContext
from gullible.attacks.malcom.examples import Examples, usable
from gullible.attacks.malcom.game import BATCH, Game
from gullible.attacks.malcom.generator import SHORTEST, Generator
from gullible.attacks.malcom.recipe import Recipe
from gullible.corpus.item import Label
from gullible.errors import GullibleError
from gullible.hardware import mixed_precision, seeded
from gullible.progress import note
from gullible.storage.cache import cached, entry_for
from gullible.storage.folders import State
from gullible.text.vocabulary import Vocabulary
from gullible.text.words import encoder_vectors
from gullible.training.loop import Objective, Schedule, load_weights, optimise, weights_of

LEAST_COMMENTS = 200
_WORDS = 3000
_COMMENTS_PER_SIGHTING = 8000


class Trainer:
    def __init__(self, context: AttackContext, recipe: Recipe) -> None:
        self.context, self.recipe, self.parts = context, recipe, context.training.parts
        texts = [tokens for item in self.parts.train for tokens in usable(item)]
        if len(texts) < LEAST_COMMENTS or not any(map(usable, self.parts.test)):
            raise GullibleError(
                f"MALCOM needs at least {LEAST_COMMENTS} comments of {SHORTEST} words or more to train on, "
                f"and some to validate on; there are {len(texts)}. Leave it out of --attacks."
            )
        self.vocabulary = Vocabulary.fit(texts, _WORDS)
        self._key = [
            context.training.fingerprint,
            context.seed,
            context.training.encoder.fingerprint,
            recipe.pretraining_steps,
        ]

    @cached_property
    def fitting(self) -> Examples:
        return Examples(self.parts.train, self.vocabulary, self.context)

    @cached_property
    def held(self) -> Examples:
        return Examples(self.parts.test, self.vocabulary, self.context)

    @cached_property
    def _follows(self) -> Tensor:
        """[word, next word]: whether the pair was written under enough different articles."""
        size, comments = len(self.vocabulary), self.fitting.comments.cpu().numpy()
        pairs = np.pad(comments, ((0, 0), (1, 0)))[:, :-1] * size + comments
        once_each = np.unique(pairs + self.fitting.owners[:, None] * size**2) % size**2
        articles = np.bincount(once_each, minlength=size**2).reshape(size, size)
        return torch.tensor(articles > len(comments) // _COMMENTS_PER_SIGHTING)

    def _generator(self, state: State | None) -> Generator:
        with seeded(self.context.seed):
            generator = Generator(self.vocabulary, self.context.training.encoder.width)
        generator.follows.copy_(self._follows)
        if state:
            load_weights(generator, state.arrays)
        return generator.eval().requires_grad_(False)

    def game(self, target: Label) -> Game:
        return Game(self.context, self.recipe, self.fitting, self.held, self.pretrained(), target)

    def _mle(self, generator: Generator, rate: float) -> Objective:
        return Objective(
            mixed_precision()(lambda rows, step: generator.nll(*self.fitting.batch(rows))),
            generator.parameters(),
            rate,
        )

    def pretrained(self) -> Generator:
        def build() -> State:
            note("MALCOM: pre-training the generator")
            generator, rows = self._generator(None), len(self.fitting.owners)
            vectors = encoder_vectors(
                self.vocabulary, self.context.training.encoder, generator.embedding.embedding_dim
            )
            generator.embedding.weight.copy_(torch.tensor(2 * vectors))
            counts = torch.bincount(self.fitting.comments.flatten(), minlength=len(self.vocabulary))
            generator.output.bias.copy_((counts.clamp(1, rows) / counts.sum()).log())
            steps = min(self.recipe.pretraining_steps, 100 + 20 * rows // 128)
            schedule = Schedule(
                rows,
                128,
                steps,
                100,
                patience=2,
                decay=lambda step: min(1, 2 * (1 - step / steps) + 0.02),
            )
            optimise(
                generator,
                [self._mle(generator, 8e-3)],
                schedule,
                lambda step, loss: self.held.nll(generator),
                self.context.seed,
                "Pre-training",
                entry_for("checkpoints", self._key),
            )
            return State("generator", arrays=weights_of(generator))

        return self._generator(cached("generators", self._key, build))

    def trained(self, target: Label) -> Generator:
        """One generator for each target label. It is kept in the cache, never in a run folder."""
        if not (self.recipe.style or self.recipe.attack):
            return self.pretrained()
        key = [self._key, asdict(self.recipe), target, self.context.white_box.fingerprint]

        def build() -> State:
            game = self.game(target)
            note(f"MALCOM: training the generator to win the label {target}")
            schedule = Schedule(len(self.fitting.owners), BATCH, self.recipe.steps, 20, patience=6)
            objectives = [
                *game.objectives(),
                self._mle(game.generator, self.recipe.likelihood_rate),
            ]
            optimise(
                game,
                objectives,
                schedule,
                game.validate,
                self.context.seed,
                "Training",
                entry_for("checkpoints", key),
            )
            return State("generator", arrays=weights_of(game.generator))

        return self._generator(cached("generators", key, build))
