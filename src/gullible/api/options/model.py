"""The options of a user's own model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gullible.api.results import Place
from gullible.detectors.adapters.templates import LayoutSource
from gullible.errors import GullibleError


@dataclass(frozen=True)
class ModelOptions:
    """What only some kinds of model need."""

    fake_label: str | None = None  # the model's fake classes or labels, joined by commas
    max_rate: float | None = None  # requests a second
    timeout: float = 30.0  # seconds for one whole request
    name: str | None = None  # the model that a chat: endpoint is to run
    prompt: Place | None = None  # the file of a chat: model's template
    layout: LayoutSource | None = None  # the template of an hf: or scikit-learn model's input
    send_extra: Sequence[str] = ()  # the extra fields that a service or a prompt receives
    concurrency: int | None = None  # requests in flight

    def __post_init__(self) -> None:
        if isinstance(self.send_extra, str):
            object.__setattr__(self, "send_extra", self.send_extra.split(","))
        if not isinstance(self.fake_label, str | None):
            object.__setattr__(self, "fake_label", ",".join(map(str, np.ravel(self.fake_label))))
        limits = (self.max_rate, self.timeout, self.concurrency)
        if not all(limit is None or limit > 0 for limit in limits):
            raise GullibleError(
                "The most requests a second, the concurrency and the timeout must be above 0."
            )
