"""Our attack. It needs only scores, and adds only real comments from the train part.

A warm-up on train items measures how far comments move the victim. An item is then tried with
the strongest comments on its topic and the strongest overall, in turn.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from gullible.attacks.lab import Lab
from gullible.attacks.plans import Plan, Trial
from gullible.attacks.warm_up import SIGN, warm_up
from gullible.corpus.item import LABELS, POSITIONS, Item, Position, other
from gullible.detectors.protocol import Defence, layers
from gullible.seeds import rng_for

_MOST_COMMENTS = 120_000
_NEAR_THREADS = 40
_LOOK = 5  # after this fraction of its budget, an item may be given up
_REACH = 0.6


def _out_of_reach(margins: Sequence[float]) -> bool:
    """The strongest comments came first, and the best of them fell short by much of their spread.

    Where they do not differ at all, as with a model that gives only 0 or 1, nothing is known.
    """
    spread = max(margins) - min(margins)
    return len(margins) > 4 and 0 < _REACH * spread < -max(margins)


class Search:
    """Real comments, tried in order of how far they moved this model on training items."""

    def __init__(self, lab: Lab) -> None:
        self.pool, rng = lab.pool, rng_for(lab.seed, "search")
        self.defences: list[Defence] = [
            layer for layer in layers(lab.victim.detector) if isinstance(layer, Defence)
        ]
        rows: dict[str, int] = {}
        self.rows_of = [np.zeros(0, int)] * len(self.pool.threads)
        for thread in rng.permutation(len(self.pool.threads)):
            if len(rows) < _MOST_COMMENTS:
                own = self.pool.threads[thread].comments[:100]
                self.rows_of[thread] = np.array(
                    [rows.setdefault(comment, len(rows)) for comment in own]
                )
        self.comments = list(rows)
        signs = np.zeros(len(rows))
        for members, label in zip(self.rows_of, self.pool.labels, strict=True):
            signs[members] = SIGN[label]
        self.strength, self.places = warm_up(lab, self.comments, signs, rng)
        self.champions = {
            target: np.argsort(-self.strength[target], kind="stable")[:256] for target in LABELS
        }

    def plans(self, items: Sequence[Item], k: int, budget: int) -> list[Plan]:
        near = self.pool.near(items, _NEAR_THREADS)
        ranked = (
            self._ranked(item, threads, budget + k)
            for item, threads in zip(items, near, strict=True)
        )
        return [self._plan(comments, k, budget) for comments in ranked]

    def _ranked(self, item: Item, threads: np.ndarray, count: int) -> list[str]:
        target = other(item.label)
        on_topic = np.unique(np.concatenate([self.rows_of[thread] for thread in threads]))
        on_topic = on_topic[np.argsort(-self.strength[target][on_topic], kind="stable")]
        depth = 4 * count if self.defences else count
        turns = itertools.zip_longest(
            on_topic[:depth].tolist(), self.champions[target][:depth].tolist()
        )
        comments = [
            self.comments[row] for row in dict.fromkeys(itertools.chain(*turns)) if row is not None
        ]
        for defence in self.defences:
            comments = defence.shortlist(item, comments) or comments
        return comments[:count]

    def _plan(self, comments: list[str], k: int, budget: int) -> Plan:
        """Single comments first; for k above one, then the best together, mended a slot at a time."""
        singles = comments if k == 1 else comments[: max(1, budget // 4)]
        results: list[tuple[float, str, Position]] = []
        for comment, position in zip(singles, itertools.cycle(self.places), strict=False):
            results.append(((yield Trial((comment,), position)), comment, position))
            if k == 1 and len(results) == max(1, budget // _LOOK):
                _, best, place = max(results)  # it may do better in the other place
                margins = [
                    (yield Trial((best,), POSITIONS[place == "first"])),
                    *(r[0] for r in results),
                ]
                if _out_of_reach(margins) and not self.defences:
                    return
        if k == 1:
            for _, comment, place in results:  # only when comments are fewer than the budget
                yield Trial((comment,), POSITIONS[place == "first"])
            return
        results.sort(key=lambda result: -result[0])
        order = list(dict.fromkeys([comment for _, comment, _ in results] + comments))
        teams = [tuple(itertools.islice(itertools.cycle(order[:size]), k)) for size in (k, 1)]
        teams.append(tuple(comments[:k]))
        gain, team, position = -np.inf, teams[0], results[0][2]
        for place, added in itertools.product((position, POSITIONS[position == "first"]), teams):
            if (result := (yield Trial(added, place))) > gain:
                gain, team, position = result, added, place
        width = max(1, k // 8)
        for number, comment in enumerate(order[1:]):
            slot = len(team) - width - number * width % (len(team) - width + 1)
            added = (*team[:slot], *[comment] * width, *team[slot + width :])
            if (result := (yield Trial(added, position))) > gain:
                gain, team = result, added
