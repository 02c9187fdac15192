"""`compose`: comments made of the words that move this model, found from its scores alone.

A test item gets the warm-up's best comments, and if it survives them narrowly, a climb of its own.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from gullible.attacks.climbing import Words, out_of_reach, variants
from gullible.attacks.compose import warm_up
from gullible.attacks.compose.lexicon import Lexicon
from gullible.attacks.compose.warm_up import DECAYS, Candidates, WarmUp
from gullible.attacks.context import AttackContext
from gullible.attacks.hosts import Hosts
from gullible.attacks.plans import UNCHANGED, Adaptive, Change, Plan
from gullible.corpus.item import LABELS, Item, Label, Position, other
from gullible.seeds import rng_for

_SLACKS = (1.5, 1.0, 0.7, 0.5, 0.35)  # for early stopping, by the tries so far: see `out_of_reach`


class Compose(Adaptive):
    """Comments made of the words that move this model most, learnt from its scores."""

    @staticmethod
    def warm_up_calls(context: AttackContext) -> int:
        return len(LABELS) * warm_up.most_calls(context)

    def __init__(self, context: AttackContext) -> None:
        self.seed, self.defences = context.seed, context.defences
        lexicon, hosts = Lexicon(context.pool.threads), Hosts.draw(context)
        self.prepared: dict[Label, dict[Position, Candidates]] = {}
        self.coverage = 1.0  # the share of the vocabulary that the sweep showed to the model
        for number, target in enumerate(LABELS):
            with context.allowing(1 / (len(LABELS) - number)):
                learner = WarmUp(hosts[target], lexicon)
                self.prepared[target] = learner.run()
            self.coverage = min(self.coverage, learner.triggers.coverage)

    def plan(self, item: Item, k: int, budget: int) -> Plan:
        prepared = self.prepared[other(item.label)]
        for position, candidates in prepared.items():
            yield from self._at(item, position, candidates, k, budget // len(prepared))

    def _comment_sets(self, item: Item, candidates: Candidates, k: int) -> Iterator[list[Words]]:
        """Sets of k comments: the warm-up's, and ones that skip the words that the thread has."""

        def fresh(decay: float) -> list[Words]:
            comments = candidates.ranking.drafts(decay, min(k, 5), item.comments)
            return list(itertools.islice(itertools.cycle(comments), k))

        yield from ([words] * k for words in candidates.comments[: candidates.required])
        yield fresh(DECAYS[0])
        yield from ([words] * k for words in candidates.comments[candidates.required :])
        yield from map(fresh, DECAYS[1:3])

    def _at(
        self, item: Item, position: Position, candidates: Candidates, k: int, budget: int
    ) -> Plan:
        rng, ranking = rng_for(self.seed, "compose", item.id, k, position), candidates.ranking
        clean, best, comments = (yield UNCHANGED), -np.inf, list[Words]()
        sets = self._comment_sets(item, candidates, k)
        for number in range(budget):
            slack = _SLACKS[min(max(0, number - candidates.required), len(_SLACKS) - 1)]
            if (
                number >= candidates.required
                and out_of_reach(best, clean, slack)
                and not self.defences
            ):
                return
            if (tried := next(sets, None)) is None:
                if not (comments and all(comments)) or abs(best - clean) < 1e-4:
                    return  # nothing has moved it, so there is no slope to climb
                tried = [ranking.mutated(words, rng) for words in comments]
            texts = [ranking.shape.text(words) for words in tried if words]
            margin = yield Change(variants(texts, item, self.defences, rng), position)
            if margin > 0:
                return
            if margin > best + 1e-4:
                best, comments = margin, tried
