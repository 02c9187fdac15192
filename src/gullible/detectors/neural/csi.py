"""CSI (Ruchansky et al. 2017) without user features: a GRU across the comments, and no article."""

from typing import Any

from torch import Tensor, nn

from gullible.detectors.neural.rnn import Rnn
from gullible.detectors.neural.threads import WORD_WIDTH


class Csi(Rnn):
    reads_content = False

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        self.capture = nn.Sequential(nn.Dropout(0.2), nn.Linear(WORD_WIDTH, WORD_WIDTH), nn.Tanh())

    def encode_comments(self, words: Tensor) -> Tensor:
        return self.capture(super().encode_comments(words))
