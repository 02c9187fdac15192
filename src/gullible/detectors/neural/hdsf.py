"""HDSF (Karimi and Tang 2019): sentences, a learnt dependency structure over them, a classifier."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, leaky_relu

from gullible.batches import batches
from gullible.corpus.item import Item, Kind
from gullible.detectors.neural.network import Network
from gullible.detectors.neural.trees import Tree, grow_tree
from gullible.detectors.protocol import Training
from gullible.hardware import on_device
from gullible.text.sentences import sentences
from gullible.text.tokens import tokenise
from gullible.text.vocabulary import PAD, Vocabulary
from gullible.text.words import encoder_vectors, file_vectors
from gullible.training.layers import BothWays, masked_mean, masked_softmax, spread
from gullible.training.loop import Schedule

SENTENCES = 48  # read from each article
_WORDS = 48  # read from each sentence
_HIDDEN = 100
_GROUP = 192  # sentences of like length that go through the LSTM together
_WARM_UP = 10  # steps
# Its authors train with no dropout, and at a rate that hardly falls.
AS_PUBLISHED = {"dropout": 0.0, "schedule": "stepped"}
_DEFAULTS = {"steps": 200, "dropout": 0.3, "schedule": "linear"}


class Hdsf(Network):
    kinds: ClassVar[tuple[Kind, ...]] = ("article", "thread")
    rate = 0.01
    scoring_batch = 128
    structured: ClassVar[bool] = True

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        self.vocabulary = Vocabulary(config["tokens"])
        self.embedding = nn.Embedding(len(self.vocabulary), config["word_width"], padding_idx=PAD)
        self.lstm = BothWays(nn.LSTM, config["word_width"], _HIDDEN)
        self.as_parent, self.as_child = nn.Linear(_HIDDEN, _HIDDEN), nn.Linear(_HIDDEN, _HIDDEN)
        self.root_score = nn.Linear(_HIDDEN, 1, bias=False)
        self.e_root = nn.Parameter(torch.randn(_HIDDEN) / _HIDDEN**0.5)
        self.merge = nn.Linear(3 * _HIDDEN, _HIDDEN)
        self.output = nn.Linear(_HIDDEN, 1)  # a two-class softmax has one free logit

    @classmethod
    def untrained(cls, training: Training) -> Self:
        texts = (
            tokenise(s) for item in training.parts.train for s in sentences(item.content, SENTENCES)
        )
        vocabulary = Vocabulary.fit(texts, 20_000, min_df=1)
        path = training.word_vectors
        vectors = (
            file_vectors(vocabulary, path)
            if path
            else encoder_vectors(vocabulary, training.encoder, 100)
        )
        config = _DEFAULTS | {"tokens": vocabulary.tokens, "word_width": vectors.shape[1]}
        network = cls(config | training.settings)
        network.embedding.weight.data.copy_(torch.tensor(vectors))
        return network

    def schedule(self, rows: int) -> Schedule:
        steps = self.config["steps"]
        decays = {
            "stepped": lambda step: 0.9 ** (step // 50),
            "linear": lambda step: min(1, (step + 1) / _WARM_UP) * (1 - step / steps),
        }
        return Schedule(rows, 40, steps, max(1, steps // 10), decay=decays[self.config["schedule"]])

    def _embedded(self, words: Tensor) -> Tensor:
        """In training, whole words are dropped out, and so are single dimensions of the rest."""
        if not (self.training and (share := self.config["dropout"])):
            return self.embedding(words)
        return dropout(self.embedding(words * (torch.rand(words.shape) > share)), share)

    def sentence_vectors(self, items: Sequence[Item]) -> tuple[Tensor, Tensor]:
        """f: [items, sentences, hidden], the mean of the two LSTMs' final states; and its mask."""
        articles = [_encoded(self.vocabulary, item.content) for item in items]
        words = np.concatenate(articles).astype(np.int64)
        lengths = (words != PAD).sum(axis=1).clip(1)
        order = np.argsort(lengths, kind="stable")
        embedded = self._embedded(torch.tensor(words[order])).split(_GROUP)
        ends = []
        for group, own in zip(embedded, torch.tensor(lengths[order]).split(_GROUP), strict=True):
            longest = int(own.max())
            ends.append(self.lstm.ends(group[:, :longest], torch.arange(longest) < own[:, None]))
        onward, backward = torch.cat(ends)[torch.tensor(np.argsort(order))].chunk(2, dim=1)
        return spread((onward + backward) / 2, [len(article) for article in articles])

    def structure(self, f: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """A[item, k, j], the probability that k is the parent of j; and r[item, j], that j is the root."""
        scores = leaky_relu(self.as_parent(f)) @ leaky_relu(self.as_child(f)).mT
        allowed = (
            present[:, :, None] & present[:, None, :] & ~torch.eye(f.shape[1], dtype=torch.bool)
        )
        return masked_softmax(scores, allowed, dim=1), masked_softmax(
            self.root_score(f)[..., 0], present, dim=1
        )

    def contexts(self, f: Tensor, a: Tensor, r: Tensor) -> tuple[Tensor, Tensor]:
        """p_j = r_j e_root + sum_k A[k, j] f_k, and c_j = sum_k A[j, k] f_k."""
        return r[..., None] * self.e_root + a.mT @ f, a @ f

    def logits(self, items: Sequence[Item]) -> Tensor:
        f, present = self.sentence_vectors(items)
        p, c = self.contexts(f, *self.structure(f, present)) if self.structured else (0 * f, 0 * f)
        g = leaky_relu(self.merge(torch.cat([f, p, c], dim=2)))
        return self.output(masked_mean(g, present))[:, 0]

    def trees(self, items: Sequence[Item]) -> list[Tree]:
        trees = []
        for batch in batches(items, self.scoring_batch):
            with torch.no_grad(), on_device():
                f, present = self.sentence_vectors(batch)
                a, r = (part.cpu().numpy() for part in self.structure(f, present))
            trees += [
                grow_tree(a[n, :size, :size], r[n, :size])
                for n, size in enumerate(present.sum(dim=1).tolist())
            ]
        return trees

    def explain(self, items: Sequence[Item]) -> list[dict[str, Any]]:
        return [{"parents": list(tree.parents), **tree.properties()} for tree in self.trees(items)]


class FlatHdsf(Hdsf):
    """The ablation: the same network with no parent or child context."""

    structured = False


@lru_cache(maxsize=20_000)
def _encoded(vocabulary: Vocabulary, text: str) -> np.ndarray:
    return vocabulary.encode(sentences(text, SENTENCES), _WORDS).astype(np.int32)
