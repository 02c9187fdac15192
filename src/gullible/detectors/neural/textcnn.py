"""textCNN (Kim 2014): the comments are averaged word position by word position, then convolved."""

from collections.abc import Sequence

from torch import Tensor

from gullible.corpus.item import Item
from gullible.detectors.neural.cnn import Cnn
from gullible.training.layers import masked_mean


class TextCnn(Cnn):
    def encode_comments(self, words: Tensor) -> Tensor:
        return words.flatten(1)

    def combine(self, items: Sequence[Item], comments: Tensor, present: Tensor) -> Tensor:
        return self.convolution.forward(
            masked_mean(comments, present).unflatten(1, (self.length, -1))
        )
