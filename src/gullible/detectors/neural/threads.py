"""The base class of the MALCOM paper's five detectors (section V-A3).

Each reads the article as a vector from the sentence encoder, and the first `window` comments
as word embeddings. They differ in how a comment is encoded and how comments are combined.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from gullible.corpus.item import Item, Kind, Position, kind_of
from gullible.detectors.neural.network import Network
from gullible.detectors.protocol import Training
from gullible.hardware import on_device, without_cudnn
from gullible.text.encoder import get_encoder
from gullible.text.tokens import tokenise
from gullible.text.vocabulary import PAD, UNKNOWN, Vocabulary
from gullible.text.words import encoder_vectors
from gullible.training.loop import Schedule

WORD_WIDTH = 32
CONTENT_WIDTH = 64
_VOCABULARY = 10_000
_BATCH = 64
_BODY = 5000  # characters
_WORDING = 6.0  # the scale of the bag of words, which sets how fast it learns beside the vector
_DEFAULTS = {
    "window": 20,
    "length": 24,
    "content_dropout": 0.2,
    "comment_dropout": 0.3,
    "thinning": 0.3,
    "blinding": 0.3,
    "epochs": 20,
}


class ThreadNetwork(Network):
    kinds: ClassVar[tuple[Kind, ...]] = ("thread", "account")
    rate = 2e-3
    reads_content: ClassVar[bool] = True
    thread_width: ClassVar[int]

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        self.vocabulary = Vocabulary(config["tokens"])
        self.length: int = config["length"]
        self.embedding = nn.Embedding(len(self.vocabulary), WORD_WIDTH, padding_idx=PAD)
        self.dropout = nn.Dropout(config["comment_dropout"])
        if self.reads_content:
            self.content = nn.Sequential(
                nn.Dropout(0.2),
                nn.Linear(config["encoder_width"] * (1 + config["titled"]), 256),
                nn.ReLU(),
                nn.Linear(256, CONTENT_WIDTH),
            )
            self.content_dropout = nn.Dropout(config["content_dropout"])
        if self.reads_content and config["titled"]:
            self.body_vocabulary = Vocabulary(config["body_tokens"])
            self.body = nn.EmbeddingBag(len(self.body_vocabulary), CONTENT_WIDTH, mode="sum")
            nn.init.zeros_(self.body.weight)
        self.output = nn.Linear(self.thread_width + CONTENT_WIDTH * self.reads_content, 1)

    def encode_comments(self, words: Tensor) -> Tensor:
        """[comments, length, WORD_WIDTH] -> [comments, features]."""
        raise NotImplementedError

    def combine(self, items: Sequence[Item], comments: Tensor, present: Tensor) -> Tensor:
        """[items, slots, features], zero where not `present` -> [items, thread_width]."""
        raise NotImplementedError

    @classmethod
    def untrained(cls, training: Training) -> Self:
        encoder, config = training.encoder, dict(_DEFAULTS)
        if kind_of(training.items) == "account":
            config["window"] = 100
        config |= training.settings
        comments = (
            c for item in training.parts.train for c in item.comments[: int(config["window"])]
        )
        vocabulary = Vocabulary.fit(map(tokenise, comments), _VOCABULARY)
        found: dict[str, Any] = {
            "tokens": vocabulary.tokens,
            "titled": any(item.title for item in training.items),
        }
        # A short post fits in its vector. An article's wording says more than its vector keeps.
        if found["titled"]:
            bodies = (set(tokenise(item.content[:_BODY])) for item in training.parts.train)
            found["body_tokens"] = Vocabulary.fit(bodies, _VOCABULARY, 5).tokens
        if cls.reads_content:
            found |= {"encoder": encoder.name, "encoder_width": encoder.width}
        network = cls(config | found)
        if len(vocabulary) > 2:
            network.embedding.weight.data.copy_(
                torch.tensor(encoder_vectors(vocabulary, encoder, WORD_WIDTH))
            )
        network.read_ahead(training.items)
        return network

    def read_ahead(self, items: Sequence[Item]) -> None:
        """Fill the encoder's cache in large batches, before training asks in small ones."""
        if self.reads_content:
            self._article(items)

    def schedule(self, rows: int) -> Schedule:
        check = min(max(rows // _BATCH // 2, 10), 200)
        return Schedule(rows, _BATCH, 2 * check * self.config["epochs"], check, patience=4)

    def vectors(self, texts: Sequence[str]) -> Tensor:
        encoder = get_encoder(self.config["encoder"])
        return torch.tensor(encoder.encode(texts) * np.float32(encoder.width**0.5 / 2))

    def _article(self, items: Sequence[Item]) -> Tensor:
        parts = [self.vectors([item.content for item in items])]
        if self.config["titled"]:
            parts.append(self.vectors([item.headline[:300] for item in items]))
        return torch.cat(parts, dim=1)

    def _wording(self, items: Sequence[Item]) -> Tensor | float:
        if not self.config["titled"]:
            return 0.0
        bags = [_bag(self.body_vocabulary, item.content) for item in items]
        sizes = np.array([len(bag) for bag in bags])
        sums = self.body(torch.tensor(np.concatenate(bags)), torch.tensor(sizes.cumsum() - sizes))
        return sums * torch.tensor(_WORDING / np.sqrt(sizes + 20, dtype=np.float32))[:, None]

    def embedding_matrix(self) -> Tensor:
        return self.embedding.weight

    def logits(self, items: Sequence[Item]) -> Tensor:
        threads = [item.comments[: self.config["window"]] for item in items]
        if self.training:  # threads are also met young, with few replies or none
            cuts = torch.rand(len(items), 2).tolist()
            threads = [
                t[: int(keep**2 * len(t))] if draw < self.config["thinning"] else t
                for t, (draw, keep) in zip(threads, cuts, strict=True)
            ]
        return self._logits(items, threads, None)

    def logits_with(self, items: Sequence[Item], added: Tensor, position: Position) -> Tensor:
        threads: list[Sequence[str | int]] = [
            [n, *item.comments] if position == "first" else [*item.comments, n]
            for n, item in enumerate(items)
        ]
        with without_cudnn():  # its GRU has no gradient once frozen
            return self._logits(
                items, [thread[: self.config["window"]] for thread in threads], added
            )

    def word_embeddings(self) -> tuple[list[str], np.ndarray]:
        known = slice(UNKNOWN + 1, None)
        return self.vocabulary.tokens[known], self.embedding.weight[known].detach().cpu().numpy()

    def word_gradients(
        self, items: Sequence[Item], comments: Sequence[Sequence[str]], position: Position
    ) -> list[np.ndarray]:
        numbers = self.vocabulary.encode([" ".join(words) for words in comments], self.length)
        with on_device(), torch.enable_grad():
            added = self.embedding(torch.tensor(numbers)).detach().requires_grad_()
            logits = self.logits_with(items, added, position)
            found = torch.autograd.grad(logits.sum(), added)[0].cpu().numpy()
        return [
            np.pad(own, ((0, max(0, len(words) - self.length)), (0, 0)))[: len(words)]
            for own, words in zip(found, comments, strict=True)
        ]

    def _logits(
        self, items: Sequence[Item], threads: Sequence[Sequence[str | int]], added: Tensor | None
    ) -> Tensor:
        """A comment is a text, or a row of `added`. Each distinct one is encoded once."""
        texts = list(
            dict.fromkeys(["", *(c for thread in threads for c in thread if isinstance(c, str))])
        )
        rows: dict[str | int, int] = {text: row for row, text in enumerate(texts)}
        words = self.embedding(torch.tensor(self.vocabulary.encode(texts, self.length)))
        if added is not None:
            rows |= {n: len(texts) + n for n in range(len(added))}
            words = torch.cat([words, added])
        counts = np.array([len(thread) for thread in threads])
        filled = np.arange(counts.max(initial=1)) < counts[:, None]
        slots = np.zeros(filled.shape, np.int64)
        slots[filled] = [rows[comment] for thread in threads for comment in thread]
        present = torch.tensor(filled)
        comments = nn.functional.embedding(torch.tensor(slots), self.encode_comments(words))
        features = [self.dropout(self.combine(items, comments * present[..., None], present))]
        if self.reads_content:
            article = self.content_dropout(
                self.content(self._article(items)) + self._wording(items)
            )
            if self.training:  # or training would stop, the article learnt, before comments count
                blind = (torch.rand(len(items)) < self.config["blinding"]) & present[:, 0]
                article = article * ~blind[:, None]
            features.append(article)
        return self.output(torch.cat(features, dim=1))[:, 0]


@lru_cache(maxsize=50_000)
def _bag(vocabulary: Vocabulary, text: str) -> np.ndarray:
    return np.array(sorted(set(vocabulary.numbers(tokenise(text[:_BODY]))) - {UNKNOWN}), np.int64)
