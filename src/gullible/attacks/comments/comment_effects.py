"""How far each real comment moves a model, from a few thousand queries on train items.

A linear surrogate extends the measurements to every comment, and each round measures the
surrogate's top-ranked comments.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from gullible.attacks.context import AttackContext
from gullible.attacks.regression import host_scales
from gullible.corpus.item import LABELS, POSITIONS, SIGN, Label, Position
from gullible.detectors.scoring import logit
from gullible.hardware import one_blas_thread
from gullible.seeds import rng_for
from gullible.text.ngrams import Grams, Tfidf

_WARM_UP_PER_BUDGET = 128  # warm-up queries for each query that an item may cost
_MOST_WARM_UP = 8192
_HOSTS = 256
_ROUNDS = 8
_MOST_COMMENTS = 120_000
_LABEL_PRIOR = -3  # its column among the features


def _ridge(features: sparse.csr_array, values: np.ndarray, penalty: float) -> np.ndarray:
    with one_blas_thread():
        return lsqr(features, values, damp=penalty**0.5, iter_lim=30)[0]


def _features(comments: Sequence[str], signs: np.ndarray) -> sparse.csr_array:
    """Each comment's TF-IDF; then a ridge prediction of its thread's label, its length and a constant."""
    words = Tfidf.fit(Grams("word", 1), comments)[1].astype(float)
    prior = words @ _ridge(words, signs - signs.mean(), 10)
    # Many models add words up, so a long comment moves them further than its unit vector says.
    size = np.sqrt(np.diff(words.indptr))[:, None] / 4
    prior = prior[:, None] * size
    return sparse.hstack(
        [words.multiply(size), prior / (prior.std() + 1e-9), size, np.ones_like(size)], format="csr"
    )


def _estimate(
    features: sparse.csr_array,
    tried: np.ndarray,
    host: np.ndarray,
    sign: np.ndarray,
    moved: np.ndarray,
) -> dict[Label, np.ndarray]:
    """Each comment's effect: the surrogate's prediction, plus its own measured residuals, shrunk."""
    unit = host_scales(moved, host)
    effects = moved / (unit + 0.2 * unit.mean() + 1e-12)
    with_side = sparse.hstack([features[tried], 3.0 * sign[:, None]], format="csr")
    weights = _ridge(with_side, effects, 2)
    predicted, residuals = features @ weights[:-1], effects - with_side @ weights
    effect: dict[Label, np.ndarray] = {}
    for target, direction in SIGN.items():
        own, size = sign == direction, features.shape[0]
        correction = np.bincount(tried[own], residuals[own], size) / (
            np.bincount(tried[own], minlength=size) + 2
        )
        effect[target] = (direction * (predicted + correction)).round(4)
    return effect


def _placement_cycle(where: Sequence[Position], change: np.ndarray) -> list[Position]:
    """Placements to use in turn: mostly one, if the model clearly heeds it more."""
    total_change = np.array([np.abs(change[np.array(where) == p]).sum() for p in POSITIONS])
    first, second = POSITIONS if total_change[0] >= total_change[1] else POSITIONS[::-1]
    return [first] * (7 if total_change.max() > 1.3 * total_change.min() else 1) + [second]


def warm_up_calls(context: AttackContext) -> int:
    return min(_WARM_UP_PER_BUDGET * context.budget, _MOST_WARM_UP) + _HOSTS


def _warm_up(
    context: AttackContext, comments: Sequence[str], signs: np.ndarray, rng: np.random.Generator
) -> tuple[dict[Label, np.ndarray], list[Position]]:
    """Each comment's expected effect towards each label, and a cycle of placements to use.

    `signs` has the SIGN of the thread that each comment came from.
    """
    features = _features(comments, signs)
    effect = {t: SIGN[t] * features[:, [_LABEL_PRIOR]].toarray()[:, 0] for t in LABELS}
    places, rounds = list(context.threat.positions), []
    calls = context.afford(min(warm_up_calls(context), 9 * len(comments)))
    # The calls for each round and label.
    each = int(max(calls - _HOSTS, calls * _ROUNDS / (_ROUNDS + 1))) // (2 * _ROUNDS)
    if each < 2:
        return effect, places
    drawn = rng.permutation(len(context.training.items))[: min(_HOSTS, 2 * each)]
    hosts = [context.training.items[n] for n in drawn.tolist()]
    base = logit(context.ask(hosts))
    # A comment is measured where it would be used: on items now on the other side.
    sides = {t: np.flatnonzero(base * SIGN[t] < 0) for t in LABELS}
    sides = {t: side if len(side) else np.arange(len(hosts)) for t, side in sides.items()}
    for number in range(_ROUNDS):
        width = max(2, each >> max(0, number - _ROUNDS + 4))  # the last rounds narrow to the best
        chosen = [np.resize(np.argsort(-effect[t], kind="stable")[:width], each) for t in LABELS]
        if number < 2:  # the victim may care for words that the labels know nothing of
            for rows in chosen:
                rows[each // 4 :] = rng.integers(len(comments), size=each - each // 4)
        tried = np.concatenate(chosen)
        host = np.concatenate([rng.choice(sides[t], each) for t in LABELS])
        where = [places[n] for n in rng.integers(len(places), size=len(tried))]
        attacked = [
            hosts[h].with_added([comments[c]], p)
            for h, c, p in zip(host, tried, where, strict=True)
        ]
        moved: np.ndarray = logit(context.ask(attacked)) - base[host]
        moved = np.nan_to_num(moved)
        if number == 0 and len(places) > 1:
            places = _placement_cycle(where, moved)
        rounds.append((tried, host, np.repeat([SIGN[t] for t in LABELS], each), moved))
        effect = _estimate(features, *map(np.concatenate, zip(*rounds, strict=True)))
    return effect, places


class CommentEffects:
    """The pool's comments that fit the threat model, with each one's effect towards each label."""

    def __init__(self, context: AttackContext) -> None:
        pool, rng, rows = context.pool, rng_for(context.seed, "search"), dict[str, int]()
        self._rows_of = [np.zeros(0, int)] * len(pool.threads)
        for thread in rng.permutation(len(pool.threads)):
            if len(rows) < _MOST_COMMENTS:
                own = pool.threads[thread].comments[:100]
                fitting = (text for text in own if len(text) <= context.threat.max_length)
                self._rows_of[thread] = np.array(
                    [rows.setdefault(text, len(rows)) for text in fitting], int
                )
        self.comments = list(rows)
        signs = np.zeros(len(rows))
        for members, label in zip(self._rows_of, pool.labels, strict=True):
            signs[members] = SIGN[label]
        self._effect, self.places = (
            _warm_up(context, self.comments, signs, rng)
            if rows
            else (dict.fromkeys(LABELS, signs), [])
        )
        self.strongest = {
            target: np.argsort(-self._effect[target], kind="stable")[:256] for target in LABELS
        }

    def ranked(self, threads: np.ndarray, target: Label) -> np.ndarray:
        """The rows of `comments` that these threads of the pool hold, strongest first."""
        rows = np.unique(np.concatenate([np.zeros(0, int), *(self._rows_of[n] for n in threads)]))
        return rows[np.argsort(-self._effect[target][rows], kind="stable")]
