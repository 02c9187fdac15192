"""The generator against its discriminator and the detector: the losses of equation 6."""

import numpy as np
import torch
from torch import Tensor, nn

from gullible.attacks.comments.white_box import is_editable, target_loss
from gullible.attacks.context import AttackContext
from gullible.attacks.malcom.examples import Examples
from gullible.attacks.malcom.generator import LENGTH, NOISE, Generator
from gullible.attacks.malcom.recipe import Recipe
from gullible.attacks.malcom.style import Discriminator, mmd, rsgan_loss
from gullible.corpus.item import Label
from gullible.hardware import mixed_precision, seeded
from gullible.seeds import rng_for
from gullible.text.vocabulary import UNKNOWN
from gullible.text.words import encoder_vectors
from gullible.training.loop import Objective

BATCH = 32
VALIDATION = 256


class Game(nn.Module):
    def __init__(
        self,
        context: AttackContext,
        recipe: Recipe,
        fitting: Examples,
        held: Examples,
        generator: Generator,
        target: Label,
    ) -> None:
        super().__init__()
        self.seed, self.recipe, self.fitting, self.held = context.seed, recipe, fitting, held
        self.generator, self.target = generator, target
        self.box, vocabulary = context.white_box, generator.vocabulary
        meanings = encoder_vectors(vocabulary, context.training.encoder, 64)
        with seeded(context.seed):
            self.discriminator = Discriminator(len(vocabulary))
            self.as_detector_reads = torch.tensor(
                self.box.embedding[self.box.vocabulary.numbers(vocabulary.tokens)]
            )
            self.meanings = torch.tensor(
                meanings * np.array([is_editable(t) for t in vocabulary.tokens])[:, None]
            )
        # Real comments with a word that G cannot write would give D a win that teaches G nothing.
        comments = fitting.comments
        spelt = (comments != UNKNOWN).all(dim=1)
        self.real = comments[spelt] if spelt.sum() >= BATCH else comments

    def _soft(self, examples: Examples, owners: np.ndarray, step: int) -> Tensor:
        return self.generator.relaxed(
            examples.articles.take(owners), self.recipe.beta ** (step / self.recipe.steps)
        )

    def _judged_real(self, count: int) -> Tensor:
        return self.discriminator(self.real[torch.randint(len(self.real), (count,))])

    def discriminator_loss(self, examples: Examples, owners: np.ndarray, step: int) -> Tensor:
        with torch.no_grad():
            written = self.generator.sample(
                examples.articles.take(owners),
                torch.randn(len(owners), NOISE),
                torch.rand(len(owners), LENGTH),
                1,
            )
        return rsgan_loss(self._judged_real(len(owners)), self.discriminator(written))

    def realism_loss(self, examples: Examples, owners: np.ndarray, step: int) -> Tensor:
        return rsgan_loss(
            self.discriminator(self._soft(examples, owners, step)), self._judged_real(len(owners))
        )

    def relevance_loss(self, examples: Examples, owners: np.ndarray, step: int) -> Tensor:
        titles = self.meanings[examples.articles.take(owners).titles].sum(dim=1)
        comments = self._soft(examples, owners, step).sum(dim=1) @ self.meanings
        return mmd(
            *(vectors / (vectors.norm(dim=1, keepdim=True) + 1) for vectors in (titles, comments))
        )

    def attack_loss(self, examples: Examples, owners: np.ndarray, step: int) -> Tensor:
        """On articles of the other class; half of them keep their comments, and half are new."""
        rows = np.array(
            [row for row, item in enumerate(examples.items) if item.label != self.target] or [0]
        )
        rows = rows[torch.randint(len(rows), (len(owners),)).tolist()]
        items = [
            examples.items[row] if n % 2 else examples.items[row].with_comments(())
            for n, row in enumerate(rows)
        ]
        words = nn.functional.pad(
            (self._soft(examples, rows, step) @ self.as_detector_reads).float(),
            (0, 0, 0, self.box.length - LENGTH),
        )
        with torch.autocast(words.device.type, enabled=False):
            return target_loss(
                self.box.network.logits_with(items, words, "first"), [self.target] * len(items)
            ).mean()

    def objectives(self) -> list[Objective]:
        steps = []
        if self.recipe.style:
            steps += [
                (self.discriminator_loss, self.discriminator, 3e-3),
                (self.realism_loss, self.generator, self.recipe.realism_rate),
                (self.relevance_loss, self.generator, self.recipe.relevance_rate),
            ]
        if self.recipe.attack:
            steps.append((self.attack_loss, self.generator, self.recipe.attack_rate))
        fitting = self.fitting
        return [
            Objective(
                mixed_precision()(
                    lambda rows, step, loss=loss: loss(fitting, fitting.owners[rows], step)
                ),
                player.parameters(),
                rate,
            )
            for loss, player, rate in steps
        ]

    def validate(self, step: int, training_loss: float) -> float:
        """The terms of equation 6 that are comparable from step to step, on held-out articles."""
        held = self.held
        owners = held.owners[rng_for(self.seed, "held").integers(len(held.owners), size=VALIDATION)]
        total = 0.1 * held.nll(self.generator)
        with mixed_precision():
            if self.recipe.style:
                total += float(self.relevance_loss(held, owners, step))
            if self.recipe.attack:
                total += float(self.attack_loss(held, owners, step))
        return total
