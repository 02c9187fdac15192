"""The real comments that a generator learns from."""

import numpy as np
import torch
from torch import Tensor

from gullible.attacks.context import AttackContext
from gullible.attacks.malcom.generator import LENGTH, SHORTEST, Articles, Generator, read_articles
from gullible.corpus.item import Item
from gullible.hardware import on_device, seeded
from gullible.seeds import rng_for
from gullible.text.tokens import LINK, MENTION, tokenise
from gullible.text.vocabulary import Vocabulary

_COMMENTS_EACH = 40
_NLL_SAMPLE = 1024


class Examples:
    """Real comments of the right length, each with its article."""

    def __init__(self, items: list[Item], vocabulary: Vocabulary, context: AttackContext) -> None:
        self.items = items
        pairs = [(row, " ".join(words)) for row, item in enumerate(items) for words in usable(item)]
        self.owners = np.array([row for row, _ in pairs], int)
        self.seed = context.seed
        with on_device():
            self.articles = read_articles(items, vocabulary, context.training.encoder)
            self.comments = torch.tensor(vocabulary.encode([text for _, text in pairs], LENGTH))

    def batch(self, rows: np.ndarray) -> tuple[Articles, Tensor]:
        return self.articles.take(self.owners[rows]), self.comments[torch.tensor(rows)]

    def nll(self, generator: Generator, padding: bool = False) -> float:
        """The generator's negative log-likelihood, on a fixed sample of the comments."""
        rows = rng_for(self.seed, "nll").permutation(len(self.owners))[:_NLL_SAMPLE]
        with torch.no_grad(), seeded(self.seed):
            return float(generator.nll(*self.batch(rows), padding))


def usable(item: Item) -> list[list[str]]:
    cleaned = (
        [t for t in tokenise(c) if t not in (LINK, MENTION)] for c in item.comments[:_COMMENTS_EACH]
    )
    return [tokens[:LENGTH] for tokens in cleaned if len(tokens) >= SHORTEST]
