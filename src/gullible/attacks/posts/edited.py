"""`edited`: a few words misspelt or swapped, and never one that carries the claim."""

import numpy as np

from gullible.attacks.context import AttackContext
from gullible.attacks.plans import Adaptive, Plan
from gullible.attacks.posts.bandit import EditBandit
from gullible.attacks.posts.edits import Edit, EditCandidates
from gullible.attacks.posts.features import EditFeatures, Featuriser, ParsedPost
from gullible.attacks.posts.respellings import Respellings
from gullible.attacks.posts.warm_up import SHARED_CALLS, fit_effect_model
from gullible.corpus.item import Item
from gullible.seeds import rng_for

_ROUNDS = ((24, 8), (24, 6))  # see `fit_effect_model`
_TYPOS, _TYPOS_WITH_GRADIENTS = 3, 24  # for each word


class WordEdits:
    """A post's possible typos and swaps, with a prior on their effects."""

    def __init__(self, context: AttackContext) -> None:
        self.featuriser = featuriser = context.shared(Featuriser)
        typos = _TYPOS_WITH_GRADIENTS if featuriser.model else _TYPOS
        self.respellings = Respellings(featuriser.wording, featuriser.by_word, typos)
        self.effect_model = fit_effect_model(context, self._features, _ROUNDS, 2)

    def _features(self, post: ParsedPost) -> EditFeatures:
        edits = [
            Edit(word.start, word.end, new)
            for word in self.featuriser.wording.editable(post.item, post.words)
            for new in self.respellings(word.text)[
                : None if self.featuriser.reads(post, word) else 1
            ]
        ]
        return self.featuriser.features(post, edits, np.array([edit.start for edit in edits], int))

    def candidates(self, post: ParsedPost) -> EditCandidates:
        return self.effect_model.candidates(self._features(post))


class Edited(Adaptive):
    """Words misspelt or swapped for a near-synonym; never a negation, a number or a name."""

    @staticmethod
    def warm_up_calls(context: AttackContext) -> int:
        return SHARED_CALLS + sum(calls for calls, _ in _ROUNDS)

    def __init__(self, context: AttackContext) -> None:
        self.featuriser, self.word_edits = context.shared(Featuriser), context.shared(WordEdits)

    def plan(self, item: Item, k: int, budget: int) -> Plan:
        candidates = self.word_edits.candidates((yield from self.featuriser.parse(item)))
        rng = rng_for(self.featuriser.seed, "edited", item.id, k)
        yield from EditBandit(item, candidates, k, self.featuriser.graded, rng).plan(budget)
