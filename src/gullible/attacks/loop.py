"""The one loop that applies, scores, confirms and records the changes that attacks propose."""

import math
from collections import defaultdict
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from gullible.attacks.confirm import Confirmation, Confirmer, Effect
from gullible.attacks.plans import UNCHANGED, Attack, Attempt, Change, Plan, Probe, Query, Threat
from gullible.corpus.item import Item, Position, other
from gullible.detectors.meter import Meter, OutOfCallsError
from gullible.detectors.model import Model
from gullible.detectors.noise import Noise, vote
from gullible.detectors.scoring import score_each

_RIGHT, _UNSURE, _FLIPPED = range(3)
_ROUND = 16  # trials that advance together when calls are capped


@dataclass(frozen=True)
class Victim:
    """A metered model, and what is known of its noise."""

    model: Model
    meter: Meter
    noise: Noise = field(default_factory=Noise)
    clean_scores: Mapping[str, Sequence[float]] = field(default_factory=dict)  # by item id

    @cached_property
    def confirm(self) -> Confirmer:
        return Confirmer(self.model.detector, self.noise, self.clean_scores)

    def score(self, items: list[Item]) -> list[tuple[float, float, str | None]]:
        """Each item's score, its margin towards the wrong label, and any error."""
        scores, errors = score_each(self.model.detector, items, trusted=True)
        towards = {item.label for item in items}
        margins = {label: self.model.rule.overshoot(scores, other(label)) for label in towards}
        return [
            (float(scores[row]), float(margins[item.label][row]), errors.get(row))
            for row, item in enumerate(items)
        ]


class _Trial:
    """One attack on one item, through every k. A change scored at one k is not scored again."""

    def __init__(
        self, name: str, item: Item, before: float, victim: Victim, threat: Threat
    ) -> None:
        self.name, self.item, self.victim, self.threat = name, item, victim, threat
        target = other(item.label)
        self.best = Attempt(item.id, name, 0, target, "last", (), before, before, False, 0)
        self.rank = (_RIGHT, -math.inf)
        self.margins = {UNCHANGED: self._overshoot(before)}
        self.reached = dict.fromkeys(threat.positions, _RIGHT)
        self.k, self.queries, self.unconfirmed_calls = min(threat.ks), 0, 0
        self.attempts: list[Attempt] = []

    @property
    def open_positions(self) -> list[Position]:
        return [position for position, state in self.reached.items() if state < _FLIPPED]

    def _overshoot(self, score: float) -> float:
        return float(self.victim.model.rule.overshoot(np.array(score), self.best.target))

    def _state(self, score: float, item: Item) -> int:
        verdict = self.victim.model.rule.verdict(score, item)
        return {self.best.target: _FLIPPED, "unsure": _UNSURE}.get(verdict, _RIGHT)

    def steps(
        self, planners: Mapping[int, Callable[[list[Item]], list[Plan]]], budget: int
    ) -> Generator[Query, Any]:
        for k in sorted(self.threat.ks):
            self.k, self.queries, self.unconfirmed_calls = k, 0, 0
            if self.open_positions:
                yield from self._follow((yield Query(planners[k], self.item)), budget)
            self.attempts.append(replace(self.best, k=k, queries=self.queries))

    def all_attempts(self) -> list[Attempt]:
        """One for each k, including those at which the calls ran out."""
        return self.attempts + [
            replace(self.best, k=k, queries=self.queries * (k == self.k), finished=False)
            for k in sorted(self.threat.ks)[len(self.attempts) :]
        ]

    def _follow(self, plan: Plan, budget: int) -> Generator[Query, Any]:
        answer = None
        while self.open_positions and self.queries + self.unconfirmed_calls < budget:
            try:
                step = plan.send(answer)
            except StopIteration:
                return
            if isinstance(step, Query):
                answer = yield step
                self.queries += 1
                continue
            if isinstance(step, Probe):
                probed = self.threat.apply(self.item, step.change, self.name)
                _, margin, error = yield Query(self.victim.score, probed)
                self.queries, answer = self.queries + 1, -math.inf if error else margin
                continue
            answer = yield from self._margin(step)
            if (
                answer > 0
                and self.open_positions
                and self.queries + self.unconfirmed_calls < budget
            ):
                yield from self._margin(step)  # now in the other position

    def _allowed(self, change: Change) -> Change:
        """Cut to the threat model, and moved to a position in which the item has not yet flipped."""
        if self.threat.controls == "post":
            edited, item = change.applied_to(self.item), self.item
            same = (edited.title, edited.text) == (item.title, item.text)
            return UNCHANGED if same else Change(title=edited.title, text=edited.text)
        added = tuple(comment[: self.threat.max_length] for comment in change.added[: self.k])
        places = self.open_positions
        kept = self.item.comments and change.position in places
        return Change(added, change.position if kept else places[-1]) if added else UNCHANGED

    def _margin(self, change: Change) -> Generator[Query, Any, float]:
        if (change := self._allowed(change)) in self.margins:
            return self.margins[change]
        attacked = self.threat.apply(self.item, change, self.name)
        score, margin, error = yield Query(self.victim.score, attacked)
        self.queries += 1
        if error:
            self.best, self.margins[change] = replace(self.best, error=error), -math.inf
            return -math.inf
        state, reached = self._state(score, attacked), self.reached[change.position]
        if state > reached:
            claimed = state
            effect = Effect(
                self.item,
                attacked,
                self.best.before,
                score,
                lambda s: self._state(s, attacked) >= claimed,
            )
            found: Confirmation = yield Query(self.victim.confirm, effect)
            if not found.holds:
                state, self.unconfirmed_calls = reached, self.unconfirmed_calls + found.calls
                self.best = replace(self.best, error=found.error or self.best.error)
                score = vote(found.scores) if found.scores else score
                margin = self._overshoot(score)
        self.margins[change] = max(margin, 1e-9) if state == _FLIPPED else min(margin, -1e-9)
        self._record(change, score, state)
        return self.margins[change]

    def _record(self, change: Change, score: float, state: int) -> None:
        # Under a post with no comments, first and last are one place.
        for position in [change.position] if self.item.comments else self.reached:
            self.reached[position] = max(state, self.reached[position])
        if not self.best.flipped and (rank := (state, self.margins[change])) > self.rank:
            self.rank = rank
            self.best = replace(
                self.best,
                added=list(change.added),
                position=change.position,
                title=change.title,
                text=change.text,
                after=score,
                flipped=state == _FLIPPED,
                unsure=state == _UNSURE,
            )
        if len(self.reached) > 1 and not self.open_positions:
            self.best = replace(self.best, elsewhere=list(change.added))


class _Scheduler:
    """Under a cap, calls go first to the items that no attack has flipped, and among those to the
    attack that has lately come closest. With calls enough, the order changes no result."""

    def __init__(self, trials: Sequence[_Trial], victim: Victim) -> None:
        self.trials, self.victim = trials, victim
        names = dict.fromkeys(trial.name for trial in trials)
        self.flips = {name: 0.5**place for place, name in enumerate(names)}
        self.calls = dict.fromkeys(names, 1.0)
        self.last: list[_Trial] = []

    def choose(self, waiting: Mapping[_Trial, Query]) -> list[_Trial]:
        if math.isinf(left := self.victim.meter.left):
            return list(waiting)
        if unconfirmed := [
            s for s, query in waiting.items() if query.answer is self.victim.confirm
        ]:
            return unconfirmed[: max(1, int(left // self.victim.confirm.usual_calls))]
        if self.last:
            name = self.last[0].name
            self.flips[name] = 0.85 * self.flips[name] + sum(s.best.flipped for s in self.last)
            self.calls[name] = 0.85 * self.calls[name] + len(self.last)
        flipped = {trial.item.id for trial in self.trials if trial.best.flipped}

        def priority(trial: _Trial) -> tuple[bool, float]:
            rate = (self.flips[trial.name] + 0.02) / self.calls[trial.name]
            return trial.item.id not in flipped, rate / trial.k**2

        first = max(waiting, key=priority)
        alike = [s for s in waiting if s.name == first.name and priority(s) == priority(first)]
        alike.sort(key=lambda trial: (trial.queries, -trial.rank[1]))
        size = max(_ROUND if self.flips[first.name] >= 1 else _ROUND // 4, left // 100)
        chosen = alike[: max(1, int(min(size, left // 3)))]
        self.last = [trial for trial in chosen if not trial.best.flipped]
        return chosen


def run_attacks(
    attacks: Mapping[str, tuple[Attack, int]],
    victim: Victim,
    items: Sequence[Item],
    before: Sequence[float],
    threat: Threat,
    skipped: frozenset[tuple[str, str]] = frozenset(),
) -> list[Attempt]:
    """An attempt for each attack, item and k. Every score is the victim's own, on the final text.

    `attacks` has each attack with its budget, the likeliest to succeed first. `before` has the
    items' clean scores, and `skipped` the pairs of an attack's name and an item's id to leave out.
    """
    steps = {}
    for name, (attack, budget) in attacks.items():
        planners = {k: partial(attack.plans, k=k, budget=budget) for k in threat.ks}
        for item, score in zip(items, before, strict=True):
            if (name, item.id) not in skipped:
                trial = _Trial(name, item, score, victim, threat)
                steps[trial] = trial.steps(planners, budget)
    waiting = {trial: next(own) for trial, own in steps.items()}
    scheduler = _Scheduler(list(steps), victim)

    def advance(trials: Sequence[_Trial]) -> None:
        groups = defaultdict(list)
        for trial in trials:
            groups[waiting[trial].answer].append(trial)
        for answer, group in groups.items():
            answers = answer([waiting[trial].argument for trial in group])
            for trial, own in zip(group, answers, strict=True):
                try:
                    waiting[trial] = steps[trial].send(own)
                except StopIteration:
                    del waiting[trial]

    with suppress(OutOfCallsError):
        while waiting:
            unplanned = [s for s, query in waiting.items() if isinstance(query.answer, partial)]
            advance(unplanned or scheduler.choose(waiting))
    return [attempt for trial in steps for attempt in trial.all_attempts()]
