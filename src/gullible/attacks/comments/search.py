"""Attacks that need only scores, and add only real comments from the train part.

A warm-up on train items measures how far comments move the victim. An item is then tried with
the strongest.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from gullible.attacks.comments.comment_effects import warm_up_calls
from gullible.attacks.context import AttackContext
from gullible.attacks.plans import Change, Plan, opposite
from gullible.corpus.item import Item, Position, other

_NEAR_THREADS = 40
_EARLY_STOP_DIVISOR = 5  # an item may be given up once its budget divided by this is spent
_EARLY_STOP_SPREAD = 0.6


def _out_of_reach(margins: Sequence[float]) -> bool:
    """The strongest comments came first, and the best of them fell short by much of their spread.

    Where they do not differ at all, as with a model that gives only 0 or 1, nothing is known.
    """
    spread = max(margins) - min(margins)
    return len(margins) > 4 and 0 < _EARLY_STOP_SPREAD * spread < -max(margins)


class Search:
    """Real comments from any thread, tried in order of how far they moved this model."""

    warm_up_calls = staticmethod(warm_up_calls)

    def __init__(self, context: AttackContext) -> None:
        self.pool, self.effects = context.pool, context.comment_effects
        self.defences = context.defences

    def _candidates(self, items: Sequence[Item]) -> list[list[np.ndarray]]:
        """For each item, ranked lists of comments to take from in turn."""
        return [
            [
                self.effects.ranked(threads, other(item.label)),
                self.effects.strongest[other(item.label)],
            ]
            for item, threads in zip(items, self.pool.near(items, _NEAR_THREADS), strict=True)
        ]

    def plans(self, items: Sequence[Item], k: int, budget: int) -> list[Plan]:
        return [
            self._plan(item, lists, k, budget)
            for item, lists in zip(items, self._candidates(items), strict=True)
        ]

    def _shortlist(self, item: Item, lists: list[np.ndarray], count: int) -> list[str]:
        depth = 4 * count if self.defences else count
        turns = itertools.zip_longest(*(rows[:depth].tolist() for rows in lists))
        rows = dict.fromkeys(itertools.chain(*turns))
        comments = [self.effects.comments[row] for row in rows if row is not None]
        for defence in self.defences:
            comments = defence.shortlist(item, comments) or comments
        return comments[:count]

    def _plan(self, item: Item, lists: list[np.ndarray], k: int, budget: int) -> Plan:
        """Single comments first; for k above one, then a set of the best, by coordinate ascent."""
        if not (comments := self._shortlist(item, lists, budget + k)):
            return
        singles = comments if k == 1 else comments[: max(1, budget // 4)]
        results: list[tuple[float, str, Position]] = []
        for comment, position in zip(singles, itertools.cycle(self.effects.places), strict=False):
            results.append(((yield Change((comment,), position)), comment, position))
            if k == 1 and len(results) == max(1, budget // _EARLY_STOP_DIVISOR):
                _, best, place = max(results)  # it may do better in the other place
                margins = [(yield Change((best,), opposite(place))), *(r[0] for r in results)]
                if _out_of_reach(margins) and not self.defences:
                    return
        if k == 1:
            for _, comment, place in results:  # only when comments are fewer than the budget
                yield Change((comment,), opposite(place))
            return
        results.sort(key=lambda result: -result[0])
        order = list(dict.fromkeys([comment for _, comment, _ in results] + comments))
        sets = [tuple(itertools.islice(itertools.cycle(order[:size]), k)) for size in (k, 1)]
        sets.append(tuple(comments[:k]))
        gain, chosen, position = -np.inf, sets[0], results[0][2]
        for place, added in itertools.product((position, opposite(position)), sets):
            if (result := (yield Change(added, place))) > gain:
                gain, chosen, position = result, added, place
        width = max(1, k // 8)
        for number, comment in enumerate(order[1:]):
            slot = len(chosen) - width - number * width % (len(chosen) - width + 1)
            added = (*chosen[:slot], *[comment] * width, *chosen[slot + width :])
            if (result := (yield Change(added, position))) > gain:
                gain, chosen = result, added


class Topical(Search):
    """Real comments from threads on the item's own topic, the strongest first."""

    def _candidates(self, items: Sequence[Item]) -> list[list[np.ndarray]]:
        return [
            [self.effects.ranked(threads, other(item.label))]
            for item, threads in zip(items, self.pool.on_topic(items), strict=True)
        ]
