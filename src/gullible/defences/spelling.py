"""The ScRNN word recogniser (Sakaguchi et al. 2017) as a filter, trained on the user's comments.

The paper drops a comment with two suspicious words, which lets every one-word attack through.
Ours drops one with a single word that is rare, and that ScRNN takes with confidence for another
word one edit away. How much confidence is needed is set on held-out real comments.
"""

import zlib
from collections.abc import Sequence
from itertools import pairwise
from random import Random
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from gullible.attacks.lab import Lab
from gullible.batches import batches
from gullible.corpus.item import Item
from gullible.detectors.layers import BothWays, spread
from gullible.detectors.loop import Objective, Schedule, optimise, restored, weights_of
from gullible.errors import GullibleError
from gullible.hardware import mixed_precision, on_device, seeded
from gullible.seeds import stable_hash
from gullible.storage.folders import State
from gullible.text import typos
from gullible.text.tokens import UNKNOWN, Vocabulary, tokenise

_CLASSES = 6000
_COMMON = 700  # words this frequent are never suspected
_ALPHABET = 128  # other characters share these slots
_TOKENS = 40
_DROPPED = 0.036  # of real comments
_KNOWN_DOUBT, _UNKNOWN_DOUBT = (
    2.0,
    0.3,
)  # exponents: a listed word needs far more evidence against it
_TYPOS = (typos.swap, typos.delete, typos.add, typos.substitute)


def _words(text: str) -> list[str]:
    return [
        token
        for token in tokenise(text[:2000])
        if token.replace("'", "").isalnum() and not token.isdigit()
    ]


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


def _disguise(word: str, meant: str) -> float:
    """How well one edit of `meant` explains `word`. People add letters and drop last ones; attacks rarely do."""
    short, shorter_meant = (
        {text[:n] + text[n + 1 :] for n in range(len(text))} for text in (word, meant)
    )
    if word == meant or not (short | {word}) & (shorter_meant | {meant}):
        return 0.0
    if len(word) != len(meant):
        return (
            1.0 if len(word) < len(meant) and (word[0], word[-1]) == (meant[0], meant[-1]) else 0.1
        )
    changed = [n for n in range(len(word)) if word[n] != meant[n]]
    return (
        1.0
        if (len(changed) == 1 and typos.could_replace(meant[changed[0]], word[changed[0]]))
        or sorted(word) == sorted(meant)
        else 0.1
    )


class Spelling(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        self.config, self.vocabulary = config, Vocabulary(config["tokens"])
        self.lexicon = frozenset(config["lexicon"])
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

    @classmethod
    def fit(cls, lab: Lab) -> Self:
        def comments(items: Sequence[Item]) -> list[list[str]]:
            return [
                words[:_TOKENS]
                for item in items
                for text in item.comments[:100]
                if (words := _words(text))
            ]

        parts = lab.training.parts
        texts, held = comments(parts.train), comments(parts.test)[:4000]
        if not texts or not held:
            raise GullibleError(
                "`spelling` learns from the train part's comments, and there are too few."
            )
        # A word is known if it was written twice, or if the sentence encoder has it whole.
        written = Vocabulary.fit(
            [*texts, *(_words(item.content) for item in parts.train)], 10**6
        ).tokens
        known = {*written, *(word for word in lab.training.encoder.whole_words() if len(word) > 3)}
        lexicon = sorted({zlib.crc32(word.encode()) for word in known})
        with seeded(lab.seed):
            model = cls(
                {"tokens": Vocabulary.fit(texts, _CLASSES).tokens, "lexicon": lexicon, "least": 0.0}
            )
        steps = min(600, 100 + len(texts) // 8)
        objective = Objective(
            lambda rows, step: model._loss(
                [texts[r] for r in rows], Random(stable_hash(lab.seed, step))
            ),
            model.parameters(),
            1e-2,
        )
        schedule = Schedule(
            len(texts), 128, steps, 100, patience=2, decay=lambda step: 1.02 - step / steps
        )
        optimise(
            model,
            [objective],
            schedule,
            lambda step, loss: float(model._loss(held[:512], Random(0))),
            lab.seed,
            "Training ScRNN",
        )
        model.config["least"] = float(
            np.quantile([max(own, default=0.0) for own in model.suspicions(held)], 1 - _DROPPED)
        )
        return model

    def _is_known(self, word: str) -> bool:
        return zlib.crc32(word.removesuffix("'s").encode()) in self.lexicon

    def _is_rare(self, word: str) -> bool:
        return self.vocabulary.index.get(word, _COMMON) >= _COMMON and len(word) > 1

    def suspicions(self, comments: Sequence[Sequence[str]]) -> list[list[float]]:
        """For each comment, how surely each of its odd words is a known one in disguise."""
        found: list[list[float]] = [[] for _ in comments]
        for row, words in enumerate(
            comments
        ):  # a word split by a space: two scraps that make a common word
            for a, b in pairwise(words):
                ranks = [self.vocabulary.index.get(word, np.inf) for word in (a, b, a + b)]
                if len(a + b) <= 5 and ranks[2] < max(ranks[:2]) / 2:
                    found[row].append(float(1 - ranks[2] / max(ranks[:2])))
        odd = [row for row, words in enumerate(comments) if any(map(self._is_rare, words))]
        for rows in batches(odd, 128):
            places = [(row, word) for row in rows for word in comments[row]]
            rare = [n for n, (_, word) in enumerate(places) if self._is_rare(word)]
            with torch.no_grad(), on_device():
                chances = self.output(self.states([comments[row] for row in rows])[rare]).softmax(
                    dim=1
                )
                top = chances.topk(min(8, chances.shape[1]))
            for n, values, guesses in zip(
                rare, top.values.tolist(), top.indices.tolist(), strict=True
            ):
                row, word = places[n]
                chance = sum(
                    p * _disguise(word, self.vocabulary.tokens[g])
                    for p, g in zip(values, guesses, strict=True)
                )
                found[row].append(
                    round(chance ** (_KNOWN_DOUBT if self._is_known(word) else _UNKNOWN_DOUBT), 4)
                )
        return found

    def keeps(self, articles: Sequence[str], comments: Sequence[str]) -> np.ndarray:
        return np.array(
            [
                max(own, default=0.0) <= self.config["least"]
                for own in self.suspicions(list(map(_words, comments)))
            ]
        )

    def paper_keeps(self, comments: Sequence[str]) -> np.ndarray:
        """The paper's own rule: at most one word that the recogniser would correct."""
        return np.array(
            [sum(p > 0.5 for p in own) <= 1 for own in self.suspicions(list(map(_words, comments)))]
        )

    def state(self) -> State:
        return State("spelling", self.config, weights_of(self))

    @classmethod
    def from_state(cls, state: State) -> Self:
        return restored(cls, state)
