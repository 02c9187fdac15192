"""What an attack is, and the loop that runs one: many items a batch, within a budget."""

import math
from collections.abc import Generator, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from gullible.corpus.item import POSITIONS, Item, Label, Position, other
from gullible.detectors.protocol import Detector
from gullible.detectors.rule import Rule
from gullible.detectors.scoring import score_each


class Trial(NamedTuple):
    added: tuple[str, ...]
    position: Position


# Yields what to try on one item, and is sent each trial's margin: how far, in logits, the score
# lies on the wrong side of the threshold. It is negative until the verdict flips.
Plan = Generator[Trial, float, None]


class Attack(Protocol):
    def plans(self, items: Sequence[Item], k: int, budget: int) -> list[Plan]:
        """A plan for each item, adding up to `k` comments. No plan depends on the other items."""


class Writer:
    """An attack that writes its comments without asking the victim, and tries both placements."""

    def write(self, items: Sequence[Item], targets: Sequence[Label], count: int) -> list[list[str]]:
        """`count` comments for each item, meant to win it the target label."""
        raise NotImplementedError

    def plans(self, items: Sequence[Item], k: int, budget: int) -> list[Plan]:
        written = self.write(items, [other(item.label) for item in items], k)
        return [both_ways([comments]) for comments in written]


def both_ways(additions: Iterable[Sequence[str]]) -> Plan:
    for added in additions:
        for position in POSITIONS:
            yield Trial(tuple(added), position)


@dataclass(frozen=True)
class Attempt:
    """One attack's best try on one item: a row of `examples.jsonl`."""

    id: str
    attack: str
    k: int
    target: Label
    position: Position
    added: Sequence[str]
    before: float
    after: float
    flipped: bool
    queries: int
    unsure: bool = False
    error: str | None = None


def _log_odds(score: float) -> float:
    return math.log((score + 1e-12) / (1 - score + 1e-12))


class _Struggle:
    """One item under one attack. What it learns at one k costs nothing at the next."""

    def __init__(self, item: Item, before: float, name: str, rule: Rule) -> None:
        self.item, self.rule = item, rule
        self.best = Attempt(
            item.id, name, 0, other(item.label), "last", (), before, before, False, 0
        )
        self.known: dict[Trial, float] = {}
        self.queries = 0

    def _gain(self, score: float) -> float:
        if math.isnan(score):
            return -math.inf
        margin = _log_odds(score) - _log_odds(self.rule.threshold)
        return margin if self.best.target == "fake" else -margin

    def advance(self, plan: Plan, last: Trial | None) -> Trial | None:
        with suppress(StopIteration):
            trial = next(plan) if last is None else last
            while (trial := self._placed(trial)) in self.known:
                trial = plan.send(self._gain(self.known[trial]))
            return trial
        return None

    def _placed(self, trial: Trial) -> Trial:
        return trial if self.item.comments else Trial(trial.added, "last")

    def record(self, trial: Trial, attacked: Item, score: float, error: str | None) -> None:
        self.known[trial] = score
        self.queries += 1
        if error:
            self.best = replace(self.best, error=error)
            return
        verdict = self.rule.verdict(score, attacked)
        flipped, unsure = verdict == self.best.target, verdict == "unsure"
        if flipped or not self.best.added or self._gain(score) > self._gain(self.best.after):
            self.best = replace(
                self.best,
                added=trial.added,
                position=trial.position,
                after=score,
                flipped=flipped,
                unsure=unsure,
            )


def run_attack(
    name: str,
    attack: Attack,
    victim: Detector,
    items: Sequence[Item],
    before: Sequence[float],
    ks: Sequence[int],
    budget: int,
    rule: Rule,
) -> list[Attempt]:
    """An attempt for each item and k. Every score is the victim's own, on the final text."""
    struggles = [
        _Struggle(item, score, name, rule) for item, score in zip(items, before, strict=True)
    ]
    attempts = []
    for k in sorted(ks):
        standing = [struggle for struggle in struggles if not struggle.best.flipped]
        plans = (
            attack.plans([struggle.item for struggle in standing], k, budget) if standing else []
        )
        turns = [
            (s, plan, trial)
            for s, plan in zip(standing, plans, strict=True)
            if (trial := s.advance(plan, None))
        ]
        while turns:
            attacked = [struggle.item.with_added(*trial) for struggle, _, trial in turns]
            scores, errors = score_each(victim, attacked, trusted=True)
            for row, (struggle, _, trial) in enumerate(turns):
                struggle.record(trial, attacked[row], float(scores[row]), errors.get(row))
            turns = [
                (s, plan, following)
                for s, plan, trial in turns
                if not s.best.flipped
                and s.queries < budget
                and (following := s.advance(plan, trial))
            ]
        for struggle in struggles:
            best = struggle.best
            attempts.append(replace(best, k=k, added=list(best.added), queries=struggle.queries))
            struggle.queries = 0
    return attempts
