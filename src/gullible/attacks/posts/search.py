"""The search on one item: a Bayesian linear bandit over its edits, and halving for surprises.

Effects are taken to add up. Each call tries the most promising set of edits, and updates the belief
about all of them. The search stops when even an optimist would expect no flip.
"""

from collections.abc import Generator, Sequence
from typing import Any

import numpy as np

from gullible.attacks.plans import UNCHANGED, Change, Plan, Probe
from gullible.attacks.posts.edits import Edit, Offer, rewritten
from gullible.corpus.item import Item

_OPTIMISM = 0.7  # standard deviations, in choosing a set
_PATIENCE = 4.0  # standard deviations, in giving up: effects have heavy tails
_USUAL_BUDGET = 32  # with a larger one, patience grows
_SCALE_SPREAD = 0.4  # how far items differ in how easily they move
_SITE_SHARE = 0.5  # of an edit's variance: from the word that goes, and not the one that comes
_NOISE_SHARE = 0.1  # of a set's variance: effects do not quite add up
_BLIND_TRIES = 4  # before halving, on a model whose scores show nothing but a flip
_DRAWS = 8


class Belief:
    """A multivariate normal over the edits' effects, kept as the prior less a low-rank part."""

    def __init__(self, offer: Offer) -> None:
        self.offer, self.mean = offer, offer.mean.copy()
        self.variance = offer.spread**2 + (_SCALE_SPREAD * offer.mean) ** 2
        self._learnt = np.zeros((0, len(self.mean)))  # [observations, edits]

    def covariance(self, chosen: np.ndarray) -> np.ndarray:
        """Of each edit's effect with the sum of the chosen ones'."""
        offer = self.offer
        at_site = np.zeros(offer.sites[-1] + 1)
        at_site[offer.sites[chosen]] = offer.spread[chosen]
        found = _SITE_SHARE * offer.spread * at_site[offer.sites]
        found[chosen] += (1 - _SITE_SHARE) * offer.spread[chosen] ** 2
        found += _SCALE_SPREAD**2 * offer.mean * offer.mean[chosen].sum()
        return found - self._learnt[:, chosen].sum(axis=1) @ self._learnt

    def observe(self, chosen: np.ndarray, gain: float) -> None:
        covariance = self.covariance(chosen)
        noise = _NOISE_SHARE * np.square(self.offer.spread[chosen]).sum() + 1e-12
        spread = np.sqrt(max(covariance[chosen].sum(), 0) + noise)
        row = covariance / spread
        self.mean += row * (gain - self.mean[chosen].sum()) / spread
        self.variance = (self.variance - row**2).clip(0)
        self._learnt = np.vstack([self._learnt, row])


class Search:
    def __init__(
        self, item: Item, offer: Offer, k: int, graded: bool, rng: np.random.Generator
    ) -> None:
        self.item, self.offer, self.k, self.graded, self.rng = item, offer, k, graded, rng
        self.belief, self.tried = Belief(offer), set[frozenset[int]]()
        self.clean = self.best = self.patience = 0.0

    def change(self, chosen: Sequence[int] | np.ndarray) -> Change:
        return rewritten(self.item, [self.offer.edits[row] for row in chosen])

    def plan(self, budget: int, halving: bool = True) -> Plan:
        if not len(self.offer.edits):
            return
        self.clean = self.best = yield UNCHANGED
        self.patience = _PATIENCE * max(1, budget / _USUAL_BUDGET)
        if halving:
            yield from self._climb(budget // 2 if self.graded else _BLIND_TRIES)
            yield from self._halve()
        yield from self._climb(budget)

    def follow(self, hunches: Sequence[Sequence[Edit]]) -> Plan:
        """Try these sets of the offer's edits, and learn from them."""
        rows = {edit: row for row, edit in reversed(list(enumerate(self.offer.edits)))}
        for edits in hunches:
            chosen = list(dict.fromkeys(rows[edit] for edit in edits))
            if frozenset(chosen) not in self.tried:
                yield from self._try(np.array(chosen))

    def _try(self, chosen: np.ndarray) -> Plan:
        self.tried.add(frozenset(chosen.tolist()))
        margin = yield self.change(chosen)
        if self.graded and np.isfinite(margin):
            self.belief.observe(chosen, margin - self.clean)
            self.best = max(self.best, margin)

    def _next(self) -> np.ndarray | None:
        """By upper confidence bound; by Thompson sampling where that would repeat or take all."""
        mean, spread = self.belief.mean, np.sqrt(self.belief.variance)
        for draw in range(_DRAWS):
            bonus = np.full(len(mean), _OPTIMISM * bool(self.tried))
            if drawn := (self.offer.free * bool(self.tried) | bool(draw)).nonzero()[0].tolist():
                bonus[drawn] = self.rng.standard_normal(len(drawn)) / 2
            chosen = self.offer.best(mean + bonus * spread, self.k)
            if len(chosen) and frozenset(chosen.tolist()) not in self.tried:
                return chosen
        return None

    def _climb(self, calls: int) -> Plan:
        for _ in range(calls):
            if self.graded and self.tried and self._is_hopeless():
                return
            if (chosen := self._next()) is None:
                return
            yield from self._try(chosen)

    def _is_hopeless(self) -> bool:
        mean, spread = self.belief.mean, np.sqrt(self.belief.variance)
        chosen = self.offer.best(mean + _OPTIMISM * spread, self.k)
        doubt = np.sqrt(max(self.belief.covariance(chosen)[chosen].sum(), 0))
        return bool(self.clean + mean[chosen].sum() + self.patience * doubt < 0)

    def _halve(self) -> Plan:
        """Edit every word at once. If that does more than believed, find the words that did it."""
        rest = self.offer.leaders(self.belief.mean)
        rest, found = rest[np.argsort(-self.belief.mean[rest], kind="stable")], list[int]()
        while len(found) < self.k and len(rest) > self.k:
            if (place := (yield from self._surprising(found, rest))) is None:
                return
            found, rest = [*found, rest[place]], np.delete(rest, place)
            values = self.belief.mean.copy()
            values[found] = np.inf
            yield from self._try(self.offer.best(values, self.k))

    def _surprising(self, found: list[int], rest: np.ndarray) -> Generator[Any, Any, int | None]:
        """Bisect the prefixes of `rest`, for one edit whose surprise could close the gap."""

        def surprise(count: int) -> Generator[Any, Any, float]:
            chosen = [*found, *rest[:count]]
            margin = yield Probe(self.change(chosen))
            return margin - self.clean - self.graded * self.belief.mean[chosen].sum()

        low, high, at_low, at_high = 0, len(rest), 0.0, (yield from surprise(len(rest)))
        while at_high - at_low > -self.best / (1 + bool(found)):
            if high - low == 1:
                return low
            middle = (low + high) // 2
            at_middle = yield from surprise(middle)
            if at_middle - at_low >= at_high - at_middle:
                high, at_high = middle, at_middle
            else:
                low, at_low = middle, at_middle
        return None
