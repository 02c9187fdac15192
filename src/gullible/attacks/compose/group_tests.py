"""Group testing: each term's effect on the victim, from its scores on random bags of terms.

Ridge regression shares a bag's effect among its terms, with the label statistics as its prior.
Each round draws from fewer and stronger terms than the last.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
lazy from sklearn.linear_model import RidgeCV

from gullible.attacks.compose.drafts import Shape
from gullible.attacks.compose.lexicon import Lexicon
from gullible.attacks.hosts import Hosts
from gullible.attacks.regression import host_scales
from gullible.corpus.item import SIGN, Position
from gullible.hardware import one_blas_thread

_POOLS = (1200, 700, 400, 300, 200, 150, 120, 100)  # the terms that each round draws from
_BAG = 10
_ROOMY = 500  # characters
_BAG_UNGRADED = 30  # it must be large enough to flip a host now and then
_PHRASE_SCALE = 0.5


def _fit(features: sparse.csr_array, gains: np.ndarray, hosts: np.ndarray) -> np.ndarray:
    unit = host_scales(gains, hosts)
    ridge = RidgeCV(np.geomspace(0.3, 1000, 8), fit_intercept=False, gcv_mode="eigen")
    with one_blas_thread():
        return ridge.fit(features, gains / (unit + 1e-3 * unit.max())).coef_


def feature_values(
    lexicon: Lexicon,
    hosts: Hosts,
    position: Position,
    shape: Shape,
    calls: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """How far each of the lexicon's features moves the victim towards the hosts' target, in no fixed unit."""
    values, widths = lexicon.prior(hosts.target), shape.widths(lexicon)
    plain = lexicon.is_plain
    shared = np.column_stack(
        [
            SIGN[hosts.target] * lexicon.priors * plain[:, None],
            3 * values * plain,
            3 * values * ~plain,
            lexicon.is_word & plain,
        ]
    )
    own = sparse.diags_array(np.where(lexicon.is_word, 1, _PHRASE_SCALE))
    basis = sparse.hstack([own, shared], format="csr")  # [features, weights]
    size = min(
        _BAG if hosts.graded else _BAG_UNGRADED, max(1, (shape.words_read or shape.length) // 2)
    )
    rounds = _POOLS[-max(1, calls // 24) :]
    bags, used, gains = list[np.ndarray](), list[int](), list[float]()
    for pool in np.maximum(rounds, 0 if shape.words_read else min(shape.length // 4, calls // 2)):
        # In a long comment, a word's length hardly counts against it.
        density = [
            shape.density(values, lexicon),
            replace(shape, words_read=1).density(values, lexicon),
        ]
        ranks = np.argsort(np.argsort(-np.array(density), kind="stable"), kind="stable")
        ranked = np.argsort(ranks[: 1 + (shape.length > _ROOMY)].min(axis=0), kind="stable")[:pool]
        count = calls // len(rounds)
        drawn = [rng.permutation(ranked) for _ in range(count * size // len(ranked) + 1)]
        new = list(np.concatenate(drawn)[: count * size].reshape(count, size))
        new = [bag[: max(1, (widths[bag].cumsum() <= shape.length).sum())] for bag in new]
        rows = [(len(used) + n) % len(hosts) for n in range(count)]
        attacked = [
            hosts.items[row].with_added([shape.text(lexicon.terms[n] for n in bag)], position)
            for row, bag in zip(rows, new, strict=True)
        ]
        bags, used, gains = bags + new, [*used, *rows], [*gains, *hosts.gains_of(attacked, rows)]
        if len(gains) < 8 or np.ptp(gains) <= hosts.resolution:
            break  # the model heeds none of these
        ends = np.cumsum([0, *map(len, bags)])
        design = sparse.csr_array(
            (np.ones(ends[-1]), np.concatenate(bags), ends), shape=(len(bags), len(widths))
        )
        values = (
            basis @ _fit(design @ lexicon.features @ basis, np.array(gains), np.array(used))
        ).round(6)
    return values
