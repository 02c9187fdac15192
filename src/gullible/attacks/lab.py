"""All that an attack may learn from: the train part, and the victim's scores on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal

import numpy as np

from gullible.attacks.pool import Pool
from gullible.corpus.item import Item
from gullible.detectors.fitting import fit_model
from gullible.detectors.model import Model
from gullible.detectors.protocol import SoftTokens, Training, layers
from gullible.detectors.scoring import Scored, score_each

if TYPE_CHECKING:
    from gullible.attacks.white_box import WhiteBox
    from gullible.text.topics import Topics

Start = Literal["copycat", "title", "comment"]


@dataclass
class Lab:
    training: Training
    victim: Model
    budget: int
    start: Start = "copycat"
    scorer: Callable[[Sequence[Item]], Scored] | None = None  # of the victim, on workers
    queries: int = 0  # spent on warming up

    @property
    def seed(self) -> int:
        return self.training.seed

    def ask(self, items: Sequence[Item]) -> np.ndarray:
        """The victim's scores on train items; NaN where it raised."""
        self.queries += len(items)
        scorer = self.scorer or partial(score_each, self.victim.detector, trusted=True)
        return scorer(items)[0]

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
