"""f_RNN: a GRU in both directions across the comments, in the order they were posted."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from gullible.corpus.item import Item
from gullible.detectors.neural.threads import WORD_WIDTH, ThreadNetwork
from gullible.training.layers import BothWays


class Rnn(ThreadNetwork):
    thread_width = 64

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        self.sequence = BothWays(nn.GRU, WORD_WIDTH, self.thread_width // 2)

    def encode_comments(self, words: Tensor) -> Tensor:
        return words.sum(dim=1) / self.length**0.5  # padding embeds to zero

    def combine(self, items: Sequence[Item], comments: Tensor, present: Tensor) -> Tensor:
        return self.sequence.ends(comments, present)
