"""`edited`: a few words misspelt or swapped, and never one that carries the claim."""

from collections.abc import Sequence

import numpy as np

from gullible.attacks.context import AttackContext
from gullible.attacks.plans import Plan
from gullible.attacks.posts.edits import Edit, Offer
from gullible.attacks.posts.reading import Guesses, Post, Reader
from gullible.attacks.posts.respellings import Respellings
from gullible.attacks.posts.search import Search
from gullible.attacks.posts.warm_up import learn, shared_calls
from gullible.corpus.item import Item
from gullible.seeds import rng_for

_ROUNDS = ((24, 8), (24, 6))
_TYPOS, _TYPOS_WITH_GRADIENTS = 3, 24  # for each word


class Typist:
    """The edits on offer for a post, and what the victim is believed to make of them."""

    def __init__(self, context: AttackContext) -> None:
        self.reader = reader = context.shared(Reader)
        typos = _TYPOS_WITH_GRADIENTS if reader.model else _TYPOS
        self.respellings = Respellings(reader.wording, reader.by_word, typos)
        self.response = learn(context, self._guess, _ROUNDS, 2)

    def _guess(self, post: Post) -> Guesses:
        edits = [
            Edit(word.start, word.end, new)
            for word in self.reader.wording.editable(post.item, post.words)
            for new in self.respellings(word.text)[: None if self.reader.reads(post, word) else 1]
        ]
        return self.reader.guesses(post, edits, np.array([edit.start for edit in edits], int))

    def offer(self, post: Post) -> Offer:
        return self.response.offer(self._guess(post))


class Edited:
    """Words misspelt or swapped for a near-synonym; never a negation, a number or a name."""

    @staticmethod
    def warm_up_calls(context: AttackContext) -> int:
        return shared_calls(context) + sum(calls for calls, _ in _ROUNDS)

    def __init__(self, context: AttackContext) -> None:
        self.reader, self.typist = context.shared(Reader), context.shared(Typist)

    def plans(self, items: Sequence[Item], k: int, budget: int) -> list[Plan]:
        return [self._plan(item, k, budget) for item in items]

    def _plan(self, item: Item, k: int, budget: int) -> Plan:
        offer = self.typist.offer((yield from self.reader.read(item)))
        rng = rng_for(self.reader.seed, "edited", item.id, k)
        yield from Search(item, offer, k, self.reader.graded, rng).plan(budget)
