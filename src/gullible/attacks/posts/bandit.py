"""The search on one item: a Bayesian linear bandit over its edits, and bisection for outliers.

Effects are taken to add up. Each call tries the most promising set of edits, and updates the
posterior of all of them. The search stops when an upper confidence bound falls short of a flip.
"""

from collections.abc import Generator, Sequence
from typing import Any

import numpy as np

from gullible.attacks.plans import UNCHANGED, Change, Plan, Probe
from gullible.attacks.posts.edits import Edit, EditCandidates, rewritten
from gullible.corpus.item import Item

_UCB_WIDTH = 0.7  # standard deviations, in choosing a set
_PATIENCE = 4.0  # standard deviations, in giving up: effects have heavy tails
_USUAL_BUDGET = 32  # with a larger one, patience grows
_SCALE_STD = 0.4  # how far items differ in how easily they move
_SITE_SHARE = 0.5  # of an edit's variance: from the word that goes, and not the one that comes
_NOISE_SHARE = 0.1  # of a set's variance: effects do not quite add up
_TRIES_UNGRADED = 4  # before halving, on a model whose scores show nothing but a flip
_DRAWS = 8


class Posterior:
    """A multivariate normal over the edits' effects, kept as the prior less a low-rank part."""

    def __init__(self, candidates: EditCandidates) -> None:
        self.candidates, self.mean = candidates, candidates.mean.copy()
        self.variance = candidates.std**2 + (_SCALE_STD * candidates.mean) ** 2
        self._learnt = np.zeros((0, len(self.mean)))  # [observations, edits]

    def covariance(self, chosen: np.ndarray) -> np.ndarray:
        """Of each edit's effect with the sum of the chosen ones'."""
        candidates = self.candidates
        at_site = np.zeros(candidates.sites[-1] + 1)
        at_site[candidates.sites[chosen]] = candidates.std[chosen]
        found = _SITE_SHARE * candidates.std * at_site[candidates.sites]
        found[chosen] += (1 - _SITE_SHARE) * candidates.std[chosen] ** 2
        found += _SCALE_STD**2 * candidates.mean * candidates.mean[chosen].sum()
        return found - self._learnt[:, chosen].sum(axis=1) @ self._learnt

    def observe(self, chosen: np.ndarray, gain: float) -> None:
        covariance = self.covariance(chosen)
        noise = _NOISE_SHARE * np.square(self.candidates.std[chosen]).sum() + 1e-12
        std = np.sqrt(max(covariance[chosen].sum(), 0) + noise)
        row = covariance / std
        self.mean += row * (gain - self.mean[chosen].sum()) / std
        self.variance = (self.variance - row**2).clip(0)
        self._learnt = np.vstack([self._learnt, row])


class EditBandit:
    def __init__(
        self, item: Item, candidates: EditCandidates, k: int, graded: bool, rng: np.random.Generator
    ) -> None:
        self.item, self.candidates, self.k, self.graded, self.rng = item, candidates, k, graded, rng
        self.posterior, self.tried = Posterior(candidates), set[frozenset[int]]()
        self.clean = self.best = self.patience = 0.0

    def change(self, chosen: Sequence[int] | np.ndarray) -> Change:
        return rewritten(self.item, [self.candidates.edits[row] for row in chosen])

    def plan(self, budget: int, halving: bool = True) -> Plan:
        if not len(self.candidates.edits):
            return
        self.clean = self.best = yield UNCHANGED
        self.patience = _PATIENCE * max(1, budget / _USUAL_BUDGET)
        if halving:
            yield from self._explore(budget // 2 if self.graded else _TRIES_UNGRADED)
            yield from self._halve()
        yield from self._explore(budget)

    def try_sets(self, sets: Sequence[Sequence[Edit]]) -> Plan:
        """Try these sets of candidate edits, and update the posterior."""
        rows = {edit: row for row, edit in reversed(list(enumerate(self.candidates.edits)))}
        for edits in sets:
            chosen = list(dict.fromkeys(rows[edit] for edit in edits))
            if frozenset(chosen) not in self.tried:
                yield from self._try(np.array(chosen))

    def _try(self, chosen: np.ndarray) -> Plan:
        self.tried.add(frozenset(chosen.tolist()))
        margin = yield self.change(chosen)
        if self.graded and np.isfinite(margin):
            self.posterior.observe(chosen, margin - self.clean)
            self.best = max(self.best, margin)

    def _next(self) -> np.ndarray | None:
        """By upper confidence bound; by Thompson sampling for free edits, or where that repeats a set."""
        mean, std = self.posterior.mean, np.sqrt(self.posterior.variance)
        for draw in range(_DRAWS):
            bonus = np.full(len(mean), _UCB_WIDTH * bool(self.tried))
            if (
                drawn := (self.candidates.free * bool(self.tried) | bool(draw))
                .nonzero()[0]
                .tolist()
            ):
                bonus[drawn] = self.rng.standard_normal(len(drawn)) / 2
            chosen = self.candidates.best(mean + bonus * std, self.k)
            if len(chosen) and frozenset(chosen.tolist()) not in self.tried:
                return chosen
        return None

    def _explore(self, calls: int) -> Plan:
        for _ in range(calls):
            if self.graded and self.tried and self._is_hopeless():
                return
            if (chosen := self._next()) is None:
                return
            yield from self._try(chosen)

    def _is_hopeless(self) -> bool:
        mean, std = self.posterior.mean, np.sqrt(self.posterior.variance)
        chosen = self.candidates.best(mean + _UCB_WIDTH * std, self.k)
        uncertainty = np.sqrt(max(self.posterior.covariance(chosen)[chosen].sum(), 0))
        return bool(self.clean + mean[chosen].sum() + self.patience * uncertainty < 0)

    def _halve(self) -> Plan:
        """Edit every word at once. If that does more than predicted, bisect to the words that did it."""
        rest = self.candidates.best_per_site(self.posterior.mean)
        rest, found = rest[np.argsort(-self.posterior.mean[rest], kind="stable")], list[int]()
        while len(found) < self.k and len(rest) > self.k:
            if (place := (yield from self._outlier(found, rest))) is None:
                return
            found, rest = [*found, rest[place]], np.delete(rest, place)
            values = self.posterior.mean.copy()
            values[found] = np.inf
            yield from self._try(self.candidates.best(values, self.k))

    def _outlier(self, found: list[int], rest: np.ndarray) -> Generator[Any, Any, int | None]:
        """Bisect the prefixes of `rest`, for one edit whose residual could close the gap to a flip."""

        def residual(count: int) -> Generator[Any, Any, float]:
            chosen = [*found, *rest[:count]]
            margin = yield Probe(self.change(chosen))
            return margin - self.clean - self.graded * self.posterior.mean[chosen].sum()

        low, high, at_low, at_high = 0, len(rest), 0.0, (yield from residual(len(rest)))
        while at_high - at_low > -self.best / (1 + bool(found)):
            if high - low == 1:
                return low
            middle = (low + high) // 2
            at_middle = yield from residual(middle)
            if at_middle - at_low >= at_high - at_middle:
                high, at_high = middle, at_middle
            else:
                low, at_low = middle, at_middle
        return None
