"""The ScRNN word recogniser as a filter, trained on the user's comments.

The paper drops a comment with two suspicious words, which lets every one-word attack through.
Ours drops one with a single word that is rare, and that ScRNN takes with confidence for another
word one edit away. How much confidence is needed is set on held-out real comments.
"""

import zlib
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np

from gullible.attacks.context import AttackContext
from gullible.batches import batches
from gullible.corpus.item import Item
from gullible.defences.scrnn import ScRnn
from gullible.errors import GullibleError
from gullible.hardware import seeded
from gullible.storage.folders import State
from gullible.text import typos
from gullible.text.tokens import tokenise
from gullible.text.vocabulary import Vocabulary
from gullible.training.loop import restored, weights_of

_CLASSES = 6000
_COMMON = 700  # words this frequent are never suspected
_TOKENS = 40
_DROPPED = 0.036  # of real comments
_KNOWN_DOUBT, _UNKNOWN_DOUBT = 2.0, 0.3  # exponents: a listed word needs far more evidence


def _words(text: str) -> list[str]:
    return [
        token
        for token in tokenise(text[:2000])
        if token.replace("'", "").isalnum() and not token.isdigit()
    ]


def _typo_likelihood(word: str, meant: str) -> float:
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


class Spelling(ScRnn):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(Vocabulary(config["tokens"]))
        self.config, self.lexicon = config, frozenset(config["lexicon"])

    @classmethod
    def fit(cls, context: AttackContext) -> Self:
        def comments(items: Sequence[Item]) -> list[list[str]]:
            return [
                words[:_TOKENS]
                for item in items
                for text in item.comments[:100]
                if (words := _words(text))
            ]

        parts = context.training.parts
        texts, held = comments(parts.train), comments(parts.test)[:4000]
        if not texts or not held:
            raise GullibleError(
                "`spelling` learns from the train part's comments, and there are too few."
            )
        # A word is known if it was written twice, or if the sentence encoder has it whole.
        written = Vocabulary.fit(
            [*texts, *(_words(item.content) for item in parts.train)], 10**6
        ).tokens
        known = {
            *written,
            *(word for word in context.training.encoder.whole_words() if len(word) > 3),
        }
        lexicon = sorted({zlib.crc32(word.encode()) for word in known})
        with seeded(context.seed):
            model = cls(
                {"tokens": Vocabulary.fit(texts, _CLASSES).tokens, "lexicon": lexicon, "least": 0.0}
            )
        model.learn(texts, held, context.seed)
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
        for row, words in enumerate(comments):
            for a, b in pairwise(words):  # a word split by a space: two scraps of a common word
                ranks = [self.vocabulary.index.get(word, np.inf) for word in (a, b, a + b)]
                if len(a + b) <= 5 and ranks[2] < max(ranks[:2]) / 2:
                    found[row].append(float(1 - ranks[2] / max(ranks[:2])))
        odd = [row for row, words in enumerate(comments) if any(map(self._is_rare, words))]
        for rows in batches(odd, 128):
            places = [(row, word) for row in rows for word in comments[row]]
            rare = [n for n, (_, word) in enumerate(places) if self._is_rare(word)]
            guesses = self.guesses([comments[row] for row in rows], rare)
            for (row, word), meant in zip((places[n] for n in rare), guesses, strict=True):
                chance = sum(p * _typo_likelihood(word, guess) for guess, p in meant)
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

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(),)

    @classmethod
    def from_state(cls, state: State) -> Self:
        return restored(cls, state)
