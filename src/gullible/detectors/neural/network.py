"""What every PyTorch detector shares: fitting to labels, scoring in batches, and storage."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from gullible.batches import batches
from gullible.corpus.item import Item, Kind, is_fake
from gullible.detectors.protocol import Training
from gullible.hardware import on_device, seeded
from gullible.storage.folders import State
from gullible.text.folding import folded
from gullible.training.loop import Objective, Schedule, optimise, restored, weights_of


class Network(nn.Module):
    """A subclass is built from a JSON `config`, and gives a logit for each item."""

    kinds: ClassVar[tuple[Kind, ...]]
    rate: ClassVar[float]
    scoring_batch: ClassVar[int] = 512

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        self.config = config

    @classmethod
    def untrained(cls, training: Training) -> Self:
        raise NotImplementedError

    def schedule(self, rows: int) -> Schedule:
        raise NotImplementedError

    def logits(self, items: Sequence[Item]) -> Tensor:
        raise NotImplementedError

    def _all_logits(self, items: Sequence[Item]) -> np.ndarray:
        with torch.no_grad(), on_device():
            parts = [
                self.logits([folded(item) for item in batch]).cpu().double().numpy()
                for batch in batches(items, self.scoring_batch)
            ]
        return np.concatenate([np.zeros(0), *parts])

    def forward(self, items: Sequence[Item]) -> np.ndarray:
        return expit(self._all_logits(items))

    @classmethod
    def fit(cls, training: Training) -> Self:
        """Checkpoints are chosen on a part of the training labels, as noisy as the rest."""
        with seeded(training.seed):
            network = cls.untrained(training)
        items, held = (
            [*training.parts.train, *training.planted],
            training.parts.test or training.items,
        )
        truth, sign = is_fake(items), np.where(is_fake(held), 1, -1)

        fake_weight = (~truth).sum() / truth.sum() if network.config.get("balanced") else 1.0

        def loss(rows: np.ndarray, step: int) -> Tensor:
            return binary_cross_entropy_with_logits(
                network.logits([items[row] for row in rows]),
                torch.tensor(truth[rows]).float(),
                pos_weight=torch.tensor(float(fake_weight)),
            )

        def validate(step: int, training_loss: float) -> float:
            if training.watch:
                training.watch(step, training_loss, network)
            # The Brier score: unlike the log loss, wrong labels do not move its best checkpoint.
            return float(np.square(expit(-sign * network._all_logits(held))).mean())

        objective = Objective(loss, network.parameters(), cls.rate)
        optimise(
            network, [objective], network.schedule(len(items)), validate, training.seed, "Training"
        )
        return network

    def state(self) -> State:
        return State("network", self.config, weights_of(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(),)  # so that a worker puts it on its own device

    @classmethod
    def from_state(cls, state: State) -> Self:
        return restored(cls, state)
