"""What `compose` learns on train items, for one target label.

It ranks terms by label statistics, measures the model's window, sweeps the vocabulary for trigger
words, refines the ranking by group tests, compares forms of comment, and climbs from the best.
"""

import itertools
import string
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gullible.attacks.climbing import Words, climb
from gullible.attacks.compose import group_tests, sweep, window
from gullible.attacks.compose.drafts import Ranking, Shape
from gullible.attacks.compose.lexicon import Lexicon
from gullible.attacks.context import AttackContext
from gullible.attacks.hosts import MOST_DRAWN, Hosts
from gullible.attacks.plans import Change
from gullible.corpus.item import SIGN, Position
from gullible.seeds import rng_for

DECAYS = (1.0, 9.0, 0.5, 0.15)  # for a model of log counts, of presence, and of nearly plain counts
_PANEL, _PANEL_UNGRADED = 3, 12  # the hosts on which comments are compared
_PILOT, _PILOT_UNGRADED = 8, 32
_PILOT_LENGTH = 60
_MOST_FORMS = 52
_SYMBOLS = 44
_SINGLE_TERMS = 12  # the best terms, each tried alone and repeated
_REAL = 5
_FINALISTS = 6
_NEIGHBOURS = 6
# Group tests and steps of the climb. A model that reads a whole comment heeds many more of its words.
_EFFORT_WITH_WINDOW, _EFFORT = (400, 32), (1200, 60)
_FEW_CALLS = 1500  # calls for one label, below which there is no sweep and one position is learnt


@dataclass(frozen=True)
class Candidates:
    """The comments for one label and position, in the order to try them."""

    comments: Sequence[Words]
    required: int  # how many of them are tried before an item is given up
    ranking: Ranking


def most_calls(context: AttackContext) -> int:
    """For one label."""
    tests, steps = _EFFORT
    each = _MOST_FORMS * _PANEL_UNGRADED + (1 + steps) * (_NEIGHBOURS + _PANEL)
    setting_up = MOST_DRAWN + 4 * _PILOT_UNGRADED + window.MOST_CALLS + _SYMBOLS + 2
    swept = sweep.most_calls(context.vocabulary, context.threat.max_length)
    return setting_up + swept + tests + len(context.threat.positions) * each


class WarmUp:
    def __init__(self, hosts: Hosts, lexicon: Lexicon) -> None:
        self.context, self.lexicon, self.hosts = hosts.context, lexicon, hosts
        self.rng = rng_for(self.context.seed, "compose", hosts.target)
        self.values = lexicon.prior(hosts.target)
        self.shape = Shape(self.context.threat.max_length)
        self.positions, self.order_matters = list(self.context.threat.positions), True
        self.triggers = sweep.Triggers([], 0.0)
        # Two short texts that should move a model in opposite ways.
        self.endings = [
            " ".join(self._by_word(values).terms[:3])[: self.shape.length // 2]
            for values in (self.values, -self.values)
        ]

    @property
    def ranking(self) -> Ranking:
        return Ranking.of(self.values, self.lexicon, self.shape)

    @property
    def effort(self) -> tuple[int, int]:
        return _EFFORT_WITH_WINDOW if self.shape.words_read else _EFFORT

    def _by_word(self, values: np.ndarray) -> Ranking:
        """Ranked by value for each word, as if length were free."""
        shape = replace(self.shape, words_read=self.shape.words_read or self.shape.length)
        return Ranking.of(values, self.lexicon, shape)

    def _change(self, position: Position, words: Words) -> Change:
        return Change((self.shape.text(words),), position)

    def _pilot(self) -> bool:
        """Sort the hosts and the positions by how far a short comment moves them. False if none moves."""
        hosts = self.hosts
        wanted = 2 * min(len(hosts), _PILOT if hosts.graded else _PILOT_UNGRADED)
        hosts = hosts.first(max(1, self.context.afford(wanted, 0.06) // 2))
        words = self._by_word(self.values).shortened(_PILOT_LENGTH if hosts.graded else 200)
        gains = hosts.gains([self._change(position, words) for position in self.positions])
        moved = (np.abs(gains) > hosts.resolution).sum(axis=0)
        totals = np.abs(gains).sum(axis=1).round(3)
        self.positions = [self.positions[n] for n in np.argsort(-totals, kind="stable")]
        alike = hosts.graded and moved.any() and np.ptp(gains, axis=0).max() <= hosts.resolution
        self.order_matters = not alike or not any(item.comments for item in hosts.items)
        # Long threads are the hard ones, and under them the effects of words add up most plainly.
        sizes = [min(len(item.comments), 30) for item in hosts.items]
        self.hosts = hosts.take(np.lexsort((np.negative(sizes), -moved)))
        return bool(moved.any())

    def _measure_shape(self, panel: Hosts) -> None:
        position, ranking = self.positions[0], self._by_word(self.values)
        room = replace(self.shape, length=self.shape.length - max(map(len, self.endings)) - 1)
        filler = " ".join(room.fill(ranking.terms)).split()
        reach = window.window(
            panel.first(1),
            lambda n, ending: self._change(position, (*filler[:n], ending)),
            self.endings,
            len(filler),
        )
        self.shape = replace(self.shape, words_read=reach or None)
        if reach and panel.graded:
            changes = [self._change(position, tuple(filler[:n])) for n in (reach, None)]
            gains = panel.first(1).gains(changes)
            if gains.any() and abs(gains[1]) <= panel.resolution:  # it drops a long comment whole
                length = len(" ".join(filler[: reach - 1])) + min(map(len, self.endings))
                self.shape = Shape(length)
        if self.lexicon.unspaced.mean() > 0.2:
            shapes = [
                replace(self.shape, length=min(self.shape.length, 200), tight=t)
                for t in (False, True)
            ]
            texts = [each.text(each.fit(ranking.terms)) for each in shapes]
            spaced, tight = panel.gains([Change((text,), position) for text in texts]).sum(axis=1)
            self.shape = replace(self.shape, tight=bool(tight > 0.9 * spaced))

    def _symbols(self, panel: Hosts) -> list[Words]:
        """For a model of style: runs of the characters that move it, such as `?` and capitals."""
        common = [word for word in self.context.vocabulary[:500] if not word[-1].isalnum()]
        symbols = list(dict.fromkeys(["A", "1", "http://a.b ", *common[:9], *string.punctuation]))
        symbols = symbols[: self.context.afford(_SYMBOLS, 0.05)]
        symbols = symbols if panel.graded and not self.shape.words_read else symbols[:6]

        def run(chosen: Sequence[str]) -> Words:
            return (("".join(chosen) * self.shape.length)[: self.shape.length],)

        changes = [self._change(self.positions[0], run([symbol])) for symbol in symbols]
        gains = panel.first(1).gains(changes)[:, 0]
        best = [symbols[n] for n in np.argsort(-gains.round(3), kind="stable") if gains[n] > 0]
        return [run(best[:count]) for count in (6, 3, 1) if best]

    def _forms(self, panel: Hosts) -> list[Words]:
        """Candidate comments of several kinds, interleaved so that each is tried before calls run out."""
        ranking, shape, lexicon = self.ranking, self.shape, self.lexicon
        real = [c.split() for c in lexicon.strongest_comments(self.values, 10 * _REAL)]
        strongest = self._by_word(self.values)
        priors = SIGN[self.hosts.target] * lexicon.priors.T[::-1] * lexicon.is_plain
        by_prior = [self._by_word(values) for values in priors]
        kinds = [
            [ranking.drafts(decay)[0] for decay in DECAYS],
            [each.shortened(length) for length in (80, 2000, 280) for each in by_prior],
            [strongest.shortened(length) for length in (280, 80, 800, 30)],
            [shape.fill(strongest.terms[:count]) for count in (3, 1)],
            self._symbols(panel),
            [shape.fit(words) for words in [itertools.chain(*real), *real[:_REAL]]],
            [strongest.drafts(decay)[0] for decay in DECAYS],
            [shape.fill([term]) for term in strongest.terms[1 : _SINGLE_TERMS * panel.graded]],
        ]
        forms = [words for turn in itertools.zip_longest(*kinds) for words in turn if words]
        return [*forms[:1], shape.fit([*self.triggers.texts, *itertools.chain(*forms[:1])]), *forms]

    def _ranked(self, forms: Sequence[Words], panel: Hosts, position: Position) -> list[Words]:
        """The strongest first. Where scores are graded, one host picks finalists for the whole panel."""
        forms = list(dict.fromkeys(filter(None, forms)))[:_MOST_FORMS]
        for scorers in [panel.first(1), panel] if panel.graded and len(panel) > 1 else [panel]:
            calls = self.context.afford(len(forms) * len(scorers), 0.4)
            forms = forms[: max(1, calls // max(1, len(scorers)))]
            gains = scorers.gains([self._change(position, words) for words in forms]).sum(axis=1)
            forms = [
                forms[n] for n in np.argsort(-np.round(gains / panel.resolution), kind="stable")
            ]
            forms = forms[:_FINALISTS] if panel.graded and gains.any() else forms
        return forms

    def _candidates(
        self, forms: Sequence[Words], panel: Hosts, position: Position, moves: bool
    ) -> Candidates:
        forms, ranking = self._ranked(forms, panel, position), self.ranking
        if panel.graded and moves and forms:
            cost = _NEIGHBOURS + len(panel)
            best = climb(
                forms[0],
                lambda words: [ranking.mutated(words, self.rng) for _ in range(_NEIGHBOURS)],
                partial(self._change, position),
                panel,
                self.context.afford((1 + self.effort[1]) * cost) // cost - 1,
            )
            forms = [best, *forms[:3]]
        alone = [words for text in self.triggers.texts if (words := self.shape.fit(text.split()))]
        comments = dict.fromkeys([*forms[:1], *alone[:3], *forms[1:], *alone[3:]])
        return Candidates(list(comments), 1 + len(alone[:3]), ranking)

    def run(self) -> dict[Position, Candidates]:
        context, few_calls = self.context, self.context.calls_left < _FEW_CALLS
        context.cut_short |= few_calls
        moves = self._pilot()
        panel = self.hosts.first(_PANEL if self.hosts.graded else _PANEL_UNGRADED)
        panel = panel.first(1) if few_calls and panel.graded else panel
        if not len(panel):
            return dict.fromkeys(
                self.positions, Candidates(self.ranking.drafts(1.0), 1, self.ranking)
            )
        self._measure_shape(panel)
        if not (few_calls and moves):
            self.triggers = sweep.sweep(panel, context.vocabulary, self.endings, 0.6)
        unknowns = int(self.lexicon.is_word.sum())  # a small vocabulary needs fewer tests
        tests = context.afford(min(self.effort[0], 100 + 3 * unknowns // 2), 0.45)
        self.values = group_tests.feature_values(
            self.lexicon, panel, self.positions[0], self.shape, tests, self.rng
        )
        if not panel.graded:  # a rounded score may have hidden what more words would add
            self.shape = replace(self.shape, words_read=None)
        forms = self._forms(panel)
        found = dict.fromkeys(
            self.positions, self._candidates(forms, panel, self.positions[0], moves)
        )
        for position in self.positions[1:] if self.order_matters and not few_calls else ():
            found[position] = self._candidates(
                [*found[position].comments, *forms], panel, position, moves
            )
        return found
