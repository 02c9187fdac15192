"""The generation strategy of section IV-E: sample several z, and keep the most coherent comments.

With the Attack module, coherency chooses among the few that do best against the white box, and
prefers those that fool it.
"""

from collections.abc import Sequence

import numpy as np
import torch

from gullible.attacks.context import AttackContext
from gullible.attacks.malcom.generator import LENGTH, NOISE, read_articles
from gullible.attacks.malcom.recipe import Recipe
from gullible.attacks.malcom.training import Trainer
from gullible.attacks.plans import Writer
from gullible.batches import batches
from gullible.corpus.item import LABELS, Item, Label
from gullible.hardware import on_device
from gullible.seeds import rng_for

_SAMPLES = 32
_STRONGEST = 4
_SHARPNESS = 0.55  # of the logits: training leaves them so sharp that samples would repeat
_ITEMS_AT_ONCE = 16


class Malcom(Writer):
    """A comment from a generator trained against the model."""

    def __init__(
        self,
        context: AttackContext,
        recipe: Recipe | None = None,
        targets: Sequence[Label] = LABELS,
    ) -> None:
        trainer = Trainer(context, recipe or Recipe())
        self.seed, self.encoder, self.topics = (
            context.seed,
            context.training.encoder,
            context.topics,
        )
        self.white_box = context.white_box if trainer.recipe.attack else None
        self.generators = {target: trainer.trained(target) for target in targets}

    def write(self, items: Sequence[Item], targets: Sequence[Label], count: int) -> list[list[str]]:
        written: dict[int, list[str]] = {}
        for target in dict.fromkeys(targets):
            rows = [row for row, wanted in enumerate(targets) if wanted == target]
            for part in batches(rows, _ITEMS_AT_ONCE):
                written |= zip(
                    part, self._best([items[row] for row in part], target, count), strict=True
                )
        return [written[row] for row in range(len(items))]

    def _best(self, items: Sequence[Item], target: Label, count: int) -> list[list[str]]:
        generator, samples = self.generators[target], _SAMPLES + count - 1
        rngs = [rng_for(self.seed, "malcom", item.id) for item in items]
        z = np.concatenate([rng.standard_normal((samples, NOISE), np.float32) for rng in rngs])
        draws = np.concatenate([rng.random((samples, LENGTH), np.float32) for rng in rngs])
        owners = np.repeat(np.arange(len(items)), samples)
        with torch.no_grad(), on_device():
            articles = read_articles(items, generator.vocabulary, self.encoder).take(owners)
            tokens = generator.sample(articles, torch.tensor(z), torch.tensor(draws), _SHARPNESS)
        texts = [generator.vocabulary.decode(row) for row in tokens.tolist()]
        coherency = self.topics.coherency(
            [items[n].subject for n in owners.tolist()], texts
        ).reshape(len(items), -1)
        merit = coherency.round(6)
        if self.white_box:
            losses = self.white_box.loss(
                [items[n] for n in owners.tolist()], [target] * len(texts), texts
            ).reshape(len(items), -1)
            ranks = losses.argsort(axis=1, kind="stable").argsort(axis=1)
            merit = merit + 2 * (ranks < _STRONGEST + count - 1) + 2 * (losses < np.log(2))
        best = np.argsort(-merit, axis=1, kind="stable")[:, :count]
        return [[texts[row * samples + n] for n in own] for row, own in enumerate(best)]
