"""dEFEND (Shu et al. 2019): co-attention between an article's sentences and its comments."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from gullible.batches import batches
from gullible.corpus.item import Item
from gullible.detectors.neural.threads import WORD_WIDTH, ThreadNetwork
from gullible.text.sentences import sentences
from gullible.training.layers import BothWays, masked_softmax, spread

_SENTENCES = 8
_WIDTH = 32


class Defend(ThreadNetwork):
    thread_width = 2 * _WIDTH

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        self.words = nn.GRU(WORD_WIDTH, _WIDTH // 2, batch_first=True, bidirectional=True)
        self.word_attention = nn.Sequential(
            nn.Linear(_WIDTH, _WIDTH), nn.Tanh(), nn.Linear(_WIDTH, 1)
        )
        self.sentence_dropout = nn.Dropout(max(0.5, config["content_dropout"]))
        self.sentences = BothWays(nn.GRU, config["encoder_width"], _WIDTH // 2)
        self.w_l, self.w_s, self.w_c = (nn.Linear(_WIDTH, _WIDTH, bias=False) for _ in range(3))
        self.w_hs, self.w_hc = (nn.Linear(_WIDTH, 1, bias=False) for _ in range(2))

    def read_ahead(self, items: Sequence[Item]) -> None:
        super().read_ahead(items)
        for batch in batches(items, 2000):
            self.vectors([s for item in batch for s in sentences(item.content, _SENTENCES)])

    def encode_comments(self, words: Tensor) -> Tensor:
        states: Tensor = self.words(words)[0]
        padding = (1 - words.detach().any(dim=2, keepdim=True).float()) * -1e4
        return (states * (self.word_attention(states) + padding).softmax(dim=1)).sum(dim=1)

    def combine(self, items: Sequence[Item], comments: Tensor, present: Tensor) -> Tensor:
        split = [sentences(item.content, _SENTENCES) for item in items]
        vectors = self.sentence_dropout(self.vectors([s for article in split for s in article]))
        vectors, written = spread(vectors, [len(article) for article in split])
        s, c = self.sentences(vectors, written), comments  # [items, N, d] and [items, T, d]
        affinity = torch.tanh(c @ self.w_l(s).mT)  # F: [items, T, N], zero at any padding
        h_s = torch.tanh(self.w_s(s) + affinity.mT @ self.w_c(c))
        h_c = torch.tanh(self.w_c(c) + affinity @ self.w_s(s))
        a_s = masked_softmax(self.w_hs(h_s), written[..., None], dim=1)
        a_c = masked_softmax(self.w_hc(h_c), present[..., None], dim=1)
        return torch.cat([(a_s * s).sum(dim=1), (a_c * c).sum(dim=1)], dim=1)
