"""The ScRNN word recogniser (Sakaguchi et al. 2017): it reads a word through its typos."""

from collections.abc import Sequence
from random import Random

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from gullible.hardware import mixed_precision, on_device
from gullible.seeds import stable_hash
from gullible.text import typos
from gullible.text.vocabulary import UNKNOWN, Vocabulary
from gullible.training.layers import BothWays, spread
from gullible.training.loop import Objective, Schedule, optimise

_ALPHABET = 128  # other characters share these slots
_TYPOS = (typos.swap, typos.delete, typos.add, typos.substitute)


def _semi_characters(words: Sequence[str]) -> tuple[Tensor, Tensor]:
    """Each word as its first character, a bag of its inner ones, and its last; with the offsets."""
    codes = [[ord(letter) % _ALPHABET for letter in word] for word in words]
    bags = [
        [own[0], *(_ALPHABET + code for code in own[1:-1]), 2 * _ALPHABET + own[-1]]
        for own in codes
    ]
    return torch.tensor([code for bag in bags for code in bag]), torch.tensor(
        np.cumsum([0, *map(len, bags[:-1])])
    )


class ScRnn(nn.Module):
    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.characters = nn.EmbeddingBag(3 * _ALPHABET, 128, mode="sum")
        self.lstm = BothWays(nn.LSTM, 128, 50)
        self.output = nn.Linear(100 + 128, len(self.vocabulary))

    def states(self, comments: Sequence[Sequence[str]]) -> Tensor:
        """[all words, features], ready for the output layer."""
        spelt = (
            self.characters(*_semi_characters([word for words in comments for word in words])) / 3
        )
        rows, present = spread(spelt, [len(words) for words in comments])
        return torch.cat([self.lstm(rows, present)[present], spelt], dim=1)

    def _loss(self, comments: Sequence[Sequence[str]], rng: Random) -> Tensor:
        noisy = [
            [rng.choice(_TYPOS)(word, rng) if rng.random() < 0.4 else word for word in words]
            for words in comments
        ]
        truth = torch.tensor(self.vocabulary.numbers(word for words in comments for word in words))
        # The commonest words are learnt at once, so most of their occurrences are skipped.
        kept = (
            (torch.rand(len(truth)) < truth / 300 + 0.1)
            | (truth == UNKNOWN)
            | (torch.arange(len(truth)) == 0)
        )
        states = self.states(noisy)[kept]
        with mixed_precision():
            return cross_entropy(self.output(states), truth[kept])

    def learn(
        self, comments: Sequence[Sequence[str]], held: Sequence[Sequence[str]], seed: int
    ) -> None:
        def loss(rows: np.ndarray, step: int) -> Tensor:
            return self._loss([comments[row] for row in rows], Random(stable_hash(seed, step)))

        def validate(step: int, training_loss: float) -> float:
            return float(self._loss(held[:512], Random(0)))

        steps = min(600, 100 + len(comments) // 8)
        schedule = Schedule(
            len(comments), 128, steps, 100, patience=2, decay=lambda step: 1.02 - step / steps
        )
        objective = Objective(loss, self.parameters(), 1e-2)
        optimise(self, [objective], schedule, validate, seed, "Training ScRNN")

    def guesses(
        self, comments: Sequence[Sequence[str]], places: list[int]
    ) -> list[list[tuple[str, float]]]:
        """For some of the words, counted across comments: the likeliest meant, with their chances."""
        with torch.no_grad(), on_device():
            chances = self.output(self.states(comments)[places]).softmax(dim=1)
        top = chances.topk(min(8, chances.shape[1]))
        return [
            [(self.vocabulary.tokens[n], p) for n, p in zip(numbers, values, strict=True)]
            for numbers, values in zip(top.indices.tolist(), top.values.tolist(), strict=True)
        ]
