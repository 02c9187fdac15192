"""The spreader paper's system: frozen BERT, max-pooling, and one sigmoid unit."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from gullible.corpus.item import Item, Kind
from gullible.detectors.neural.network import Network
from gullible.detectors.protocol import Training
from gullible.progress import track
from gullible.text.encoder import get_encoder
from gullible.training.loop import Schedule

BERT_LARGE = "google-bert/bert-large-cased"


class BertPool(Network):
    """Experiment 1: the timeline is joined, and cut into chunks of 500 tokens."""

    kinds: ClassVar[tuple[Kind, ...]] = ("account",)
    rate = 1e-3
    joined: ClassVar[bool] = True

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        # Centring changes nothing that the unit can express, and lets it converge.
        self.centre = nn.Buffer(torch.zeros(config["width"]))
        self.unit = nn.Linear(config["width"], 1)

    @classmethod
    def untrained(cls, training: Training) -> Self:
        encoder = get_encoder(training.encoder_name or BERT_LARGE)
        network = cls({"encoder": encoder.name, "width": encoder.width})
        vectors = [
            network.pooled([item]) for item in track(training.parts.train, "Reading accounts")
        ]
        network.centre.copy_(torch.cat(vectors).mean(dim=0))
        nn.init.zeros_(network.unit.weight)
        nn.init.zeros_(network.unit.bias)
        return network

    def schedule(self, rows: int) -> Schedule:
        return Schedule(rows, 32, steps=2000, check_every=20, patience=15)

    def pooled(self, items: Sequence[Item]) -> Tensor:
        return torch.tensor(
            np.stack(
                [_pooled(self.config["encoder"], tuple(i.comments), self.joined) for i in items]
            )
        )

    def logits(self, items: Sequence[Item]) -> Tensor:
        return self.unit(self.pooled(items) - self.centre)[:, 0]


class BertPoolPosts(BertPool):
    """Experiment 2: each post alone, at 40 tokens."""

    joined = False


@lru_cache(maxsize=5000)
def _pooled(name: str, posts: tuple[str, ...], joined: bool) -> np.ndarray:
    """The paper's "Extract layer" is the vector of the first token, [CLS]."""
    encoder = get_encoder(name)
    vectors = (
        encoder.chunks(" ".join(posts), 500, "first")
        if joined
        else encoder.pooled(posts or [""], 40, "first")
    )
    return vectors.max(axis=0)
