"""Algorithm 1: pre-train G by maximum likelihood, then take the Style and Attack steps in turn."""

from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from gullible.attacks.lab import Lab
from gullible.attacks.malcom.generator import (
    LENGTH,
    NOISE,
    SHORTEST,
    Articles,
    Generator,
    read_articles,
)
from gullible.attacks.malcom.style import Discriminator, mmd, rsgan_loss
from gullible.attacks.white_box import is_editable, target_loss
from gullible.corpus.item import Item, Label, items_fingerprint
from gullible.detectors.loop import Objective, Schedule, load_weights, optimise, weights_of
from gullible.errors import GullibleError
from gullible.hardware import mixed_precision, on_device, seeded
from gullible.progress import note
from gullible.seeds import rng_for
from gullible.storage.cache import cached, entry_for
from gullible.storage.folders import State
from gullible.text.tokens import LINK, MENTION, UNKNOWN, Vocabulary, tokenise
from gullible.text.words import encoder_vectors

LEAST_COMMENTS = 200
_WORDS = 3000
_COMMENTS_EACH = 40
_COMMENTS_PER_SIGHTING = 8000
_BATCH = 32
_VALIDATION = 256


@dataclass(frozen=True)
class Recipe:
    style: bool = True
    attack: bool = True
    beta: float = 4.0  # the inverse temperature at the last step; it rises to it from 1
    pretraining_steps: int = 1000
    steps: int = 200
    # Each loss has an Adam of its own, so it is their rates that weigh them.
    attack_rate: float = 2.6e-3
    likelihood_rate: float = 1e-3
    realism_rate: float = 3e-4
    relevance_rate: float = 4e-4


class Examples:
    """Real comments of the right length, each with its article."""

    def __init__(self, items: list[Item], vocabulary: Vocabulary, lab: Lab) -> None:
        self.items = items
        pairs = [(row, " ".join(words)) for row, item in enumerate(items) for words in usable(item)]
        self.owners = np.array([row for row, _ in pairs], int)
        with on_device():
            self.articles = read_articles(items, vocabulary, lab.training.encoder)
            self.comments = torch.tensor(vocabulary.encode([text for _, text in pairs], LENGTH))

    def batch(self, rows: np.ndarray) -> tuple[Articles, Tensor]:
        return self.articles.take(self.owners[rows]), self.comments[torch.tensor(rows)]


def usable(item: Item) -> list[list[str]]:
    cleaned = (
        [t for t in tokenise(c) if t not in (LINK, MENTION)] for c in item.comments[:_COMMENTS_EACH]
    )
    return [tokens[:LENGTH] for tokens in cleaned if len(tokens) >= SHORTEST]


class Trainer:
    def __init__(self, lab: Lab, recipe: Recipe) -> None:
        self.lab, self.recipe, self.parts = lab, recipe, lab.training.parts
        texts = [tokens for item in self.parts.train for tokens in usable(item)]
        if len(texts) < LEAST_COMMENTS or not any(map(usable, self.parts.test)):
            raise GullibleError(
                f"MALCOM needs at least {LEAST_COMMENTS} comments of {SHORTEST} words or more to train on, "
                f"and some to validate on; there are {len(texts)}. Leave it out of --attacks."
            )
        self.vocabulary = Vocabulary.fit(texts, _WORDS)
        self._key = [
            items_fingerprint(lab.training.items),
            lab.seed,
            lab.training.encoder.fingerprint,
            recipe.pretraining_steps,
        ]

    @cached_property
    def fitting(self) -> Examples:
        return Examples(self.parts.train, self.vocabulary, self.lab)

    @cached_property
    def held(self) -> Examples:
        return Examples(self.parts.test, self.vocabulary, self.lab)

    @cached_property
    def _follows(self) -> Tensor:
        """[word, next word]: whether the pair was written under enough different articles."""
        size, comments = len(self.vocabulary), self.fitting.comments.cpu().numpy()
        pairs = np.pad(comments, ((0, 0), (1, 0)))[:, :-1] * size + comments
        once_each = np.unique(pairs + self.fitting.owners[:, None] * size**2) % size**2
        articles = np.bincount(once_each, minlength=size**2).reshape(size, size)
        return torch.tensor(articles > len(comments) // _COMMENTS_PER_SIGHTING)

    def _generator(self, state: State | None) -> Generator:
        with seeded(self.lab.seed):
            generator = Generator(self.vocabulary, self.lab.training.encoder.width)
        generator.follows.copy_(self._follows)
        if state:
            load_weights(generator, state.arrays)
        return generator.eval().requires_grad_(False)

    def nll(self, generator: Generator, examples: Examples, padding: bool = False) -> float:
        rows = rng_for(self.lab.seed, "nll").permutation(len(examples.owners))[: 4 * _VALIDATION]
        with torch.no_grad(), seeded(self.lab.seed):
            return float(generator.nll(*examples.batch(rows), padding))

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
                self.vocabulary, self.lab.training.encoder, generator.embedding.embedding_dim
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
                lambda step, loss: self.nll(generator, self.held),
                self.lab.seed,
                "Pre-training",
                entry_for("checkpoints", self._key),
            )
            return State("generator", arrays=weights_of(generator))

        return self._generator(cached("generators", self._key, build))

    def trained(self, target: Label) -> Generator:
        """One generator for each target label. It is kept in the cache, never in a run folder."""
        if not (self.recipe.style or self.recipe.attack):
            return self.pretrained()
        key = [self._key, asdict(self.recipe), target, self.lab.white_box.fingerprint]

        def build() -> State:
            game = Game(self, self.pretrained(), target)
            note(f"MALCOM: training the generator to win the label {target}")
            schedule = Schedule(len(self.fitting.owners), _BATCH, self.recipe.steps, 20, patience=6)
            objectives = [
                *game.objectives(),
                self._mle(game.generator, self.recipe.likelihood_rate),
            ]
            optimise(
                game,
                objectives,
                schedule,
                game.validate,
                self.lab.seed,
                "Training",
                entry_for("checkpoints", key),
            )
            return State("generator", arrays=weights_of(game.generator))

        return self._generator(cached("generators", key, build))


class Game(nn.Module):
    """The generator with its discriminator, and the losses of equation 6."""

    def __init__(self, trainer: Trainer, generator: Generator, target: Label) -> None:
        super().__init__()
        self.trainer, self.recipe, self.generator, self.target = (
            trainer,
            trainer.recipe,
            generator,
            target,
        )
        self.box, vocabulary = trainer.lab.white_box, trainer.vocabulary
        meanings = encoder_vectors(vocabulary, trainer.lab.training.encoder, 64)
        with seeded(trainer.lab.seed):
            self.discriminator = Discriminator(len(vocabulary))
            self.as_detector_reads = torch.tensor(
                self.box.embedding[self.box.vocabulary.numbers(vocabulary.tokens)]
            )
            self.meanings = torch.tensor(
                meanings * np.array([is_editable(t) for t in vocabulary.tokens])[:, None]
            )
        # Real comments with a word that G cannot write would give D a win that teaches G nothing.
        comments = trainer.fitting.comments
        spelt = (comments != UNKNOWN).all(dim=1)
        self.real = comments[spelt] if spelt.sum() >= _BATCH else comments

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
        fitting = self.trainer.fitting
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
        held = self.trainer.held
        owners = held.owners[
            rng_for(self.trainer.lab.seed, "held").integers(len(held.owners), size=_VALIDATION)
        ]
        total = 0.1 * self.trainer.nll(self.generator, held)
        with mixed_precision():
            if self.recipe.style:
                total += float(self.relevance_loss(held, owners, step))
            if self.recipe.attack:
                total += float(self.attack_loss(held, owners, step))
        return total
