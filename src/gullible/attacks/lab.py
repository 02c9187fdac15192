"""All that an attack may learn from: the train part, and the victim's scores on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from gullible.corpus.item import LABELS, Item, Label
from gullible.detectors.model import Model, fit_model
from gullible.detectors.protocol import SoftTokens, Training, layers
from gullible.detectors.scoring import score_each
from gullible.errors import GullibleError
from gullible.text.encoder import Encoder
from gullible.text.nearest import nearest

if TYPE_CHECKING:
    from gullible.attacks.white_box import WhiteBox
    from gullible.text.topics import Topics

Start = Literal["copycat", "title", "comment"]


class Pool:
    """The train part's threads, to be found by topic."""

    def __init__(self, items: Sequence[Item], encoder: Encoder) -> None:
        self.threads = [item for item in items if item.comments]
        self.labels = np.array([item.label for item in self.threads])
        if set(self.labels) != set(LABELS):
            raise GullibleError(
                "Attacks draw on the train part's comments, and need some under items of each class."
            )
        self.encoder = encoder
        self._vectors = self._topics_of(self.threads)

    def _topics_of(self, items: Sequence[Item]) -> np.ndarray:
        return self.encoder.encode([item.subject for item in items])

    def near(self, items: Sequence[Item], count: int, label: Label | None = None) -> np.ndarray:
        """[items, count]: rows of `threads`, nearest first."""
        rows = np.flatnonzero(self.labels == label) if label else np.arange(len(self.threads))
        return rows[nearest(self._topics_of(items), self._vectors[rows], count)]


@dataclass
class Lab:
    training: Training
    victim: Model
    budget: int
    start: Start = "copycat"
    queries: int = 0  # spent on warming up

    @property
    def seed(self) -> int:
        return self.training.seed

    def ask(self, items: Sequence[Item]) -> np.ndarray:
        """The victim's scores on train items; NaN where it raised."""
        self.queries += len(items)
        return score_each(self.victim.detector, items, trusted=True)[0]

    @cached_property
    def pool(self) -> Pool:
        return Pool(self.training.items, self.training.encoder)

    @property
    def is_white_box(self) -> bool:
        return isinstance(layers(self.victim.detector)[-1], SoftTokens)

    @cached_property
    def white_box(self) -> "WhiteBox":
        """The victim itself where it takes soft tokens, and otherwise an `rnn` surrogate."""
        from gullible.attacks.white_box import WhiteBox

        model = self.victim if self.is_white_box else fit_model("rnn", self.training)
        network = layers(model.detector)[-1]
        assert isinstance(network, SoftTokens)
        return WhiteBox(network, network.state().fingerprint, self.training.encoder)

    @cached_property
    def topics(self) -> "Topics":
        from gullible.text.topics import Topics

        return Topics.fit([item.subject for item in self.training.items], self.seed)
