"""Losses and gradients of a detector that takes soft tokens, with one comment as the only one."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from torch import Tensor
from torch.nn.functional import softplus

from gullible.batches import batches
from gullible.corpus.item import SIGN, Item, Label
from gullible.detectors.protocol import Differentiable, SoftTokens
from gullible.hardware import on_device
from gullible.storage.cache import cached
from gullible.storage.folders import State
from gullible.text.encoder import Encoder
from gullible.text.nearest import nearest
from gullible.text.tokens import is_word, tokenise

_BATCH = 512
_NEIGHBOURS = 20


def is_editable(token: str) -> bool:
    return is_word(token) and token not in ENGLISH_STOP_WORDS


def target_loss(logits: Tensor, targets: Sequence[Label]) -> Tensor:
    """Equation 5 of the MALCOM paper, for each item: cross-entropy against the wanted label."""
    return softplus(
        logits * torch.tensor([-1.0 if target == "fake" else 1.0 for target in targets])
    )


def _without_comments(items: Sequence[Item]) -> list[Item]:
    return [item.with_comments(()) for item in items]


class WhiteBox:
    def __init__(self, network: SoftTokens, fingerprint: str, encoder: Encoder) -> None:
        self.network, self.fingerprint, self.encoder = network, fingerprint, encoder
        self.vocabulary, self.length = network.vocabulary, network.length
        self.embedding = network.embedding_matrix().detach().cpu().numpy()

    @cached_property
    def neighbours(self) -> dict[str, list[str]]:
        """For each word, the nearest in meaning that are not forms of the same word."""
        words = [token for token in self.vocabulary.tokens if is_editable(token)]

        def build() -> State:
            vectors = self.encoder.encode(words, 16)
            rows = nearest(vectors, vectors, _NEIGHBOURS + 5).astype(np.int32)
            return State("neighbours", arrays={"rows": rows})

        found = cached("attacks", [words, self.encoder.fingerprint], build).arrays["rows"].tolist()
        return {
            word: [words[n] for n in row if words[n][:4] != word[:4]][:_NEIGHBOURS]
            for word, row in zip(words, found, strict=True)
        }

    def loss(
        self, items: Sequence[Item], targets: Sequence[Label], texts: Sequence[str]
    ) -> np.ndarray:
        parts = []
        for batch in batches(list(zip(items, targets, texts, strict=True)), _BATCH):
            hosts, wanted, comments = zip(*batch, strict=True)
            with on_device(), torch.no_grad():
                words = torch.tensor(self.embedding[self.vocabulary.encode(comments, self.length)])
                logits = self.network.logits_with(_without_comments(hosts), words, "last")
                parts.append(target_loss(logits, wanted).cpu().numpy())
        return np.concatenate(parts)

    def gradient(
        self, items: Sequence[Item], targets: Sequence[Label], texts: Sequence[str]
    ) -> np.ndarray:
        """[items, length, width]: of each loss, by its comment's word embeddings."""
        assert isinstance(self.network, Differentiable)
        found = np.zeros((len(items), self.length, self.embedding.shape[1]), np.float32)
        for rows in batches(range(len(items)), _BATCH):
            hosts = _without_comments([items[row] for row in rows])
            words = [tokenise(texts[row])[: self.length] for row in rows]
            for row, own in zip(
                rows, self.network.word_gradients(hosts, words, "last"), strict=True
            ):
                found[row, : len(own)] = own
        # The chain rule, from the fake logit to its cross-entropy.
        slopes = np.expm1(-self.loss(items, targets, texts)) * [SIGN[target] for target in targets]
        return found * slopes[:, None, None]

    def swap_scores(
        self, gradient: np.ndarray, old: Sequence[str], new: Sequence[str]
    ) -> np.ndarray:
        """The first-order change in loss of each swap, given its gradient: (e_new - e_old) . grad."""
        change = (
            self.embedding[self.vocabulary.numbers(new)]
            - self.embedding[self.vocabulary.numbers(old)]
        )
        return (change * gradient).sum(axis=-1)

    def best(
        self, items: Sequence[Item], targets: Sequence[Label], candidates: Sequence[Sequence[str]]
    ) -> list[str]:
        """For each item, its candidate of lowest true loss; among equals, the first."""
        owners = [row for row, texts in enumerate(candidates) for _ in texts]
        losses = self.loss(
            [items[n] for n in owners],
            [targets[n] for n in owners],
            [t for texts in candidates for t in texts],
        )
        groups = np.split(losses, np.cumsum([len(texts) for texts in candidates])[:-1])
        return [
            texts[int(np.argmax(own <= own.min() * 1.0001))]
            for texts, own in zip(candidates, groups, strict=True)
        ]
