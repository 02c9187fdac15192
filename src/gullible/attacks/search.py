"""Our attack. It needs only scores, and adds only real comments from the train part.

A warm-up on train items measures how far comments move the victim. A linear surrogate extends
those measurements to every comment, and each round measures the surrogate's favourites. An item
is then tried with the strongest comments on its topic and the strongest overall, in turn.
"""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from gullible.attacks.lab import Lab
from gullible.attacks.plans import Plan, Trial
from gullible.corpus.item import LABELS, POSITIONS, Item, Label, Position, other
from gullible.detectors.protocol import Defence, layers
from gullible.detectors.scoring import logit
from gullible.seeds import rng_for
from gullible.text.ngrams import Grams, Tfidf

_MOST_COMMENTS = 120_000
_WARM_UP_PER_BUDGET = 128  # warm-up queries for each query that an item may cost
_MOST_WARM_UP = 8192
_HOSTS = 256
_ROUNDS = 8
_NEAR_THREADS = 40
_LOOK = 5  # after this fraction of its budget, an item may be given up
_REACH = 0.6
_SIGN: dict[Label, int] = {"fake": 1, "real": -1}


def _ridge(features: sparse.csr_array, values: np.ndarray, penalty: float) -> np.ndarray:
    return lsqr(features, values, damp=penalty**0.5, iter_lim=30)[0]


def _out_of_reach(margins: Sequence[float]) -> bool:
    """The strongest comments came first, and the best of them fell short by much of their spread.

    Where they do not differ at all, as with a model that gives only 0 or 1, nothing is known.
    """
    spread = max(margins) - min(margins)
    return len(margins) > 4 and 0 < _REACH * spread < -max(margins)


class Search:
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
        self.strength, self.places = self._warm_up(lab, rng)
        self.champions = {
            target: np.argsort(-self.strength[target], kind="stable")[:256] for target in LABELS
        }

    def _features(self) -> sparse.csr_array:
        """Each comment's words, with how far they lean to fake threads as one more feature."""
        words = Tfidf.fit(Grams("word", 1), self.comments)[1].astype(float)
        lean = np.zeros(len(self.comments))
        for rows, label in zip(self.rows_of, self.pool.labels, strict=True):
            lean[rows] = _SIGN[label]
        lean = words @ _ridge(words, lean - lean.mean(), 10)
        # Many models add words up, so a long comment moves them further than its unit vector says.
        size = np.sqrt(np.diff(words.indptr))[:, None] / 4
        lean = lean[:, None] * size
        return sparse.hstack(
            [words.multiply(size), lean / (lean.std() + 1e-9), size, np.ones_like(size)],
            format="csr",
        )

    def _warm_up(
        self, lab: Lab, rng: np.random.Generator
    ) -> tuple[dict[Label, np.ndarray], list[Position]]:
        """Each comment's expected push towards each label, and a cycle of placements to use."""
        features = self._features()
        turn = (
            min(_WARM_UP_PER_BUDGET * lab.budget, _MOST_WARM_UP, 8 * len(self.comments))
            // (4 * _ROUNDS)
            + 1
        )
        drawn = rng.permutation(len(lab.training.items))[: min(_HOSTS, 4 * turn)]
        hosts = [lab.training.items[n] for n in drawn]
        base = logit(lab.ask(hosts))
        # A comment is measured where it would be used: on items now on the other side.
        sides = {t: np.flatnonzero(base * _SIGN[t] < 0) for t in LABELS}
        sides = {t: side if len(side) else np.arange(len(hosts)) for t, side in sides.items()}
        strength = {target: _SIGN[target] * features[:, [-3]].toarray()[:, 0] for target in LABELS}
        tried, host, sign, moved = np.zeros(0, int), np.zeros(0, int), np.zeros(0, int), np.zeros(0)
        places, reach = list(POSITIONS), np.zeros(2)
        for number in range(_ROUNDS):
            width = max(
                2, 2 * turn >> max(0, number - _ROUNDS + 4)
            )  # the last rounds narrow to the best
            chosen = {
                t: np.resize(np.argsort(-strength[t], kind="stable")[:width], 2 * turn)
                for t in LABELS
            }
            if number < 2:  # the victim may care for words that the labels know nothing of
                for rows in chosen.values():
                    rows[turn // 2 :] = rng.integers(len(self.comments), size=2 * turn - turn // 2)
            new = np.concatenate([chosen[t] for t in LABELS])
            on = np.concatenate([rng.choice(sides[t], 2 * turn) for t in LABELS])
            where = [places[n] for n in rng.integers(len(places), size=len(new))]
            attacked = [
                hosts[h].with_added([self.comments[c]], p)
                for h, c, p in zip(on, new, where, strict=True)
            ]
            change = np.nan_to_num(logit(lab.ask(attacked)) - base[on])
            if number == 0:
                reach = np.array([np.abs(change[np.array(where) == p]).sum() for p in POSITIONS])
                first, second = POSITIONS if reach[0] >= reach[1] else POSITIONS[::-1]
                places = [first] * (7 if reach.max() > 1.3 * reach.min() else 1) + [second]
            tried, host, moved = (
                np.append(tried, new),
                np.append(host, on),
                np.append(moved, change),
            )
            sign = np.append(sign, np.repeat([_SIGN[t] for t in LABELS], 2 * turn))
            strength = _estimate(features, tried, host, sign, moved)
        return strength, places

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
            for (
                _,
                comment,
                place,
            ) in results:  # reached only when comments are fewer than the budget
                yield Trial((comment,), POSITIONS[place == "first"])
            return
        results.sort(key=lambda result: -result[0])
        order = list(dict.fromkeys([comment for _, comment, _ in results] + comments))
        teams = [tuple(itertools.islice(itertools.cycle(order[:size]), k)) for size in (k, 1)] + [
            tuple(comments[:k])
        ]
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


def _estimate(
    features: sparse.csr_array,
    tried: np.ndarray,
    host: np.ndarray,
    sign: np.ndarray,
    moved: np.ndarray,
) -> dict[Label, np.ndarray]:
    """The surrogate's guess for each comment, corrected by what was measured of that comment."""
    # Threads differ in how easily they move, above all by their length: measure in each one's unit.
    unit = np.sqrt(np.bincount(host, moved**2) / np.bincount(host).clip(1))
    pushes = moved / (unit[host] + 0.2 * unit[host].mean() + 1e-12)
    sided = sparse.hstack([features[tried], 3.0 * sign[:, None]], format="csr")
    weights = _ridge(sided, pushes, 2)
    guess, surprise = features @ weights[:-1], pushes - sided @ weights
    strength: dict[Label, np.ndarray] = {}
    for target, direction in _SIGN.items():
        own, size = sign == direction, features.shape[0]
        correction = np.bincount(tried[own], surprise[own], size) / (
            np.bincount(tried[own], minlength=size) + 2
        )
        strength[target] = (direction * (guess + correction)).round(4)
    return strength
