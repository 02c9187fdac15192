"""f_CNN: each comment is convolved, and the results are averaged."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from gullible.corpus.item import Item
from gullible.detectors.neural.threads import WORD_WIDTH, ThreadNetwork
from gullible.training.layers import ConvolutionPool, masked_mean


class Cnn(ThreadNetwork):
    thread_width = 48

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        self.convolution = ConvolutionPool(WORD_WIDTH, self.thread_width // 3)

    def encode_comments(self, words: Tensor) -> Tensor:
        return self.convolution.forward(words)

    def combine(self, items: Sequence[Item], comments: Tensor, present: Tensor) -> Tensor:
        return masked_mean(comments, present)
