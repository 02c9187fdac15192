"""From terms and their values to whole comments."""

import heapq
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gullible.attacks.climbing import Words, fit_to_length
from gullible.attacks.compose.lexicon import Lexicon
from gullible.text.tokens import join_tokens, tokenise

_RANKED = 100  # terms, beyond those that could fit
_NO_COPIES = 9.0  # a decay so steep that a second copy is worthless
_THREAD = 10_000  # characters of the thread whose words count as copies


@dataclass(frozen=True)
class Shape:
    """A comment's length limit, the model's window, and how terms are joined."""

    length: int  # characters
    words_read: int | None = None  # the words that the model reads, if not all
    tight: bool = False  # no spaces, in a script that is written without them

    def density(self, values: np.ndarray, lexicon: Lexicon) -> np.ndarray:
        """Value for the room taken: in words where the model's window binds, or else in characters."""
        return lexicon.features @ values / self.room(lexicon)

    def room(self, lexicon: Lexicon) -> np.ndarray:
        widths = self.widths(lexicon)
        return lexicon.sizes + widths / 100 if self.words_read else widths

    def widths(self, lexicon: Lexicon) -> np.ndarray:
        return lexicon.lengths + 1 - (lexicon.unspaced & self.tight)

    def fit(self, terms: Iterable[str]) -> Words:
        return fit_to_length(terms, self.length, self.tight)

    def fill(self, terms: Sequence[str]) -> Words:
        """The terms over and over."""
        return self.fit(itertools.cycle(terms))

    def text(self, words: Iterable[str]) -> str:
        return (join_tokens(words) if self.tight else " ".join(words))[: self.length]


@dataclass(frozen=True)
class Ranking:
    """The terms that help, the best first."""

    terms: Sequence[str]
    parts: Sequence[Sequence[tuple[str, float, int]]]  # of each term: (feature, value, nth copy)
    room: Sequence[float]
    sizes: Sequence[int]  # in words
    shape: Shape

    @classmethod
    def of(cls, values: np.ndarray, lexicon: Lexicon, shape: Shape) -> Ranking:
        density = shape.density(values, lexicon)
        most = _RANKED + min(shape.length // 3, 3 * (shape.words_read or 1000))
        rows = np.argsort(-density, kind="stable")[: np.clip((density > 0).sum(), 1, most)]
        held = lexicon.features[rows]
        columns = [
            np.repeat(held.indices[start:end], held.data[start:end].astype(int)).tolist()
            for start, end in itertools.pairwise(held.indptr)
        ]
        return cls(
            [lexicon.terms[row] for row in rows],
            [
                [
                    (lexicon.feature_names[n], float(values[n]), own[: at + 1].count(n))
                    for at, n in enumerate(own)
                ]
                for own in columns
            ],
            shape.room(lexicon)[rows].tolist(),
            lexicon.sizes[rows].tolist(),
            shape,
        )

    def drafts(self, decay: float, count: int = 1, thread: Sequence[str] = ()) -> list[Words]:
        """Comments filled greedily, if the n-th copy of a feature is worth `n ** -decay` of the first.

        Copies in the thread, and in the comments before, count among the n.
        """
        shape, tokens = self.shape, tokenise(" ".join(thread)[:_THREAD])
        copies = Counter(
            [*tokens, *map((" " * (not shape.tight)).join, itertools.pairwise(tokens))]
        )

        def entry(row: int) -> tuple[float, int]:
            worth = 0.0
            for name, value, copy in self.parts[row]:
                worth += value * (copies.get(name, 0) + copy) ** -decay
            return -worth / self.room[row], row

        def stream() -> Iterator[str]:
            words = 0
            while words < 2 * (shape.words_read or shape.length):
                row = queue[0][1]
                if (now := entry(row)) == queue[0]:  # else it is stale, and takes its true place
                    yield self.terms[row]
                    for name, _, _ in self.parts[row]:
                        copies[name] = copies.get(name, 0) + 1
                    words, now = words + self.sizes[row], entry(row)
                heapq.heapreplace(queue, now)

        queue = sorted(map(entry, range(len(self.terms))))
        return [shape.fit(stream()) for _ in range(count)]

    def shortened(self, length: int) -> Words:
        """The best terms, with no word twice, in at most this many characters."""
        shape = replace(self.shape, length=min(length, self.shape.length))
        return replace(self, shape=shape).drafts(_NO_COPIES)[0]

    def mutated(self, words: Words, rng: np.random.Generator) -> Words:
        """With some of the words that are read swapped for a strong term, or for one of their own."""
        read = list(words[: self.shape.words_read])
        rank = int(rng.exponential(max(25, len(set(read)))))
        own, old = (read[n] for n in rng.integers(len(read), size=2))
        new = own if rng.random() < 0.25 else self.terms[rank % len(self.terms)]
        if rng.random() < 0.5:
            places = [place for place, word in enumerate(read) if word == old]
        else:
            places = rng.permutation(len(read))[: 1 + len(read) // 4].tolist()
        for place in places[: rng.integers(1, len(places) + 1)]:
            read[place] = new
        # Its length drifts, since a model that averages words prefers few strong ones to many.
        length = len(self.shape.text(words)) * rng.choice([0.75, 1, 1, 1, 1.3]) + len(new)
        unused = (term for term in self.terms if term not in read)
        terms = itertools.chain(read, words[len(read) :], unused)
        return fit_to_length(terms, int(min(length, self.shape.length)), self.shape.tight) or words
