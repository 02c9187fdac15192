"""Confirming an effect with fresh calls, so that a model's noise is never counted as one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median
from typing import NamedTuple

lazy from scipy.stats import betabinom, binom

from gullible.corpus.item import Item
from gullible.detectors.noise import Noise
from gullible.detectors.protocol import Detector
from gullible.detectors.scoring import score_each

_ROUNDING = 1e-6
_FIRST_REPEATS, _MOST_REPEATS = 3, 12
# Significance levels. An item meets hundreds of changes, so they are far below the usual 0.05,
# and an item's own is divided by the number of its tests so far.
_LEVEL_FOR_ITEM, _LEVEL_FOR_MODEL = 1e-3, 1e-4
_STANDARD_ERRORS = 5
_PRIOR_CALLS = 3  # the model's outlier rate weighs as much as this many calls on the item itself


class Effect(NamedTuple):
    """An item with and without a change, and the score that each got."""

    clean: Item
    changed: Item
    before: float
    after: float
    test: Callable[[float], bool] | None = None  # whether a score shows it, as a wrong verdict does

    def is_shown_by(self, score: float) -> bool:
        return self.test(score) if self.test else abs(score - self.after) < abs(score - self.before)


@dataclass
class Confirmation:
    effect: Effect
    holds: bool | None = None  # None if it was too small to test, or stayed undecided
    scores: list[float] = field(default_factory=list)  # fresh ones, of the changed item
    error: str | None = None
    calls: int = 0


class Confirmer:
    """A deterministic model scores both sides of an effect once more.

    Once any score has failed to repeat, both sides are sampled until a sequential test decides.
    """

    def __init__(
        self, detector: Detector, noise: Noise, clean: Mapping[str, Sequence[float]]
    ) -> None:
        """`clean` has, by id, the scores that unchanged items have had so far."""
        self.detector, self.noise, self._earlier = detector, noise, clean
        self.clean: dict[str, list[float]] = defaultdict(list)  # those that were added here
        self._tests = Counter[str]()  # by item
        self._any_held = False

    def __call__(self, effects: Sequence[Effect]) -> list[Confirmation]:
        found = [Confirmation(effect) for effect in effects]
        testable = [c for c in found if abs(c.effect.after - c.effect.before) > self._floor]
        # A model's rare noise may not have shown yet, so the first effect must repeat more often.
        while testable and not (self._any_held or self.noise.is_noisy):
            self._decide([testable.pop(0)], _FIRST_REPEATS)
        self._decide(testable, 1)
        return found

    def _decide(self, undecided: list[Confirmation], least_repeats: int) -> None:
        self._tests.update(each.effect.clean.id for each in undecided)
        for repeat in range(_MOST_REPEATS):
            if not undecided:
                return
            self._sample(undecided, repeat)
            for each in undecided:
                if self.noise.is_noisy:
                    each.holds = self._sequential_test(each)
                elif each.error or repeat + 1 == least_repeats:
                    each.holds = self._repeats(each)
                self._any_held |= bool(each.holds)
            undecided = [each for each in undecided if each.holds is None]

    @property
    def usual_calls(self) -> int:
        """The calls that it usually takes to confirm one effect."""
        return 5 if self.noise.is_noisy else 2

    @property
    def _floor(self) -> float:
        """A smaller change is not worth testing."""
        return max(_ROUNDING, self.noise.jitter if self.noise.is_noisy else 3 * self.noise.largest)

    def _clean_scores(self, effect: Effect) -> list[float]:
        return [*self._earlier.get(effect.clean.id, [effect.before]), *self.clean[effect.clean.id]]

    def _sample(self, undecided: Sequence[Confirmation], repeat: int) -> None:
        """Score each changed item again. Clean scores are pooled over an item's effects."""
        asked = [(each, each.effect.changed) for each in undecided]
        asked += [
            (each, each.effect.clean)
            for each in undecided
            if not repeat or len(self._clean_scores(each.effect)) < repeat + (self.noise.jitter > 0)
        ]
        scores, errors = score_each(self.detector, [item for _, item in asked], trusted=True)
        largest = self.noise.largest
        for row, ((each, item), score) in enumerate(zip(asked, scores.tolist(), strict=True)):
            each.calls += 1
            if row in errors:
                each.error = errors[row]
            elif row < len(undecided):
                each.scores.append(score)
                largest = max(largest, abs(score - each.effect.after))
            else:
                self.clean[item.id].append(score)
                largest = max(largest, abs(score - each.effect.before))
        self.noise = replace(self.noise, largest=largest)
        if self.noise.is_noisy:
            names = self._earlier.keys() | self.clean.keys()
            pooled = ([*self._earlier.get(n, ()), *self.clean.get(n, ())] for n in names)
            self.noise = Noise.of(pooled, largest)

    def _repeats(self, each: Confirmation) -> bool:
        if each.error:
            return False
        change = each.effect.after - each.effect.before
        again = each.scores[-1] - self._clean_scores(each.effect)[-1]
        return again * change > 0 and abs(again) > max(self._floor, abs(change) / 2)

    def _sequential_test(self, each: Confirmation) -> bool | None:
        """The changed item must show the effect on most calls, and on more than chance explains.

        Chance is the model's outlier rate, and also the rate at which this item shows the effect
        unchanged, as one near the threshold often does. The first score is left out: it was picked
        for showing the effect.
        """
        effect, clean, calls = each.effect, self._clean_scores(each.effect), len(each.scores)
        hits, clean_hits = (sum(map(effect.is_shown_by, own)) for own in (each.scores, clean))
        if calls - hits >= hits + 2 or (clean_hits >= 2 and 2 * clean_hits >= len(clean)):
            return False
        fresh = clean[1:]  # the first may have been picked too, for lying far from the changed one
        standard_error = self.noise.jitter * (1 / max(1, calls) + 1 / max(1, len(fresh))) ** 0.5
        rate = self.noise.outlier_rate
        posterior = (
            _PRIOR_CALLS * rate + clean_hits,
            _PRIOR_CALLS * (1 - rate) + len(clean) - clean_hits,
        )
        significant = (
            2 * hits > calls
            and bool(fresh)
            and abs(median(each.scores) - median(fresh)) > _STANDARD_ERRORS * standard_error
            and binom.sf(hits - 1, calls, rate) <= _LEVEL_FOR_MODEL
            and betabinom.sf(hits - 1, calls, *posterior)
            <= _LEVEL_FOR_ITEM / self._tests[effect.clean.id]
        )
        return True if significant else None
