"""Fitting, on train items, a model of how one kind of edit moves the victim.

Random sets of promising edits are scored. Non-negative least squares weighs the edits' features,
and ridge regression adds a correction for each word removed or inserted. The leave-one-out error
is the prior's standard deviation in the bandit.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import optimize, sparse

from gullible.attacks.context import AttackContext
from gullible.attacks.hosts import MOST_DRAWN, Hosts
from gullible.attacks.posts.edits import EditCandidates, rewritten
from gullible.attacks.posts.features import WINDOW_CALLS, EditFeatures, Featuriser, ParsedPost
from gullible.attacks.posts.wording import words_of
from gullible.corpus.item import LABELS, Item
from gullible.detectors.meter import OutOfCallsError
from gullible.hardware import one_blas_thread
from gullible.seeds import rng_for

_DEFAULT_WEIGHTS = np.array([1.0, 0.3, 1.0, 0.3, 0.1])  # of the columns of `effects`
_LEAST_WEIGHT = 0.02  # of the default: if nothing moved the hosts, features still rank edits
_PENALTIES = np.geomspace(0.3, 300, 7)
_LEAST_SETS = 12
_RELATIVE_STD = 0.15
SHARED_CALLS = 2 * MOST_DRAWN + WINDOW_CALLS  # the hosts, their gradients, and the model's window


def hosts_as_posts(context: AttackContext) -> list[tuple[Hosts, ParsedPost]]:
    """Each host with its parsed post, alternating between the labels."""
    featuriser, sides = context.shared(Featuriser), context.shared(Hosts.draw).values()
    hosts = [side.take([n]) for n in range(MOST_DRAWN) for side in sides if n < len(side)]
    items = [host.items[0] for host in hosts]
    gradients: list[Any] = [None] * len(items)
    with suppress(OutOfCallsError):
        if featuriser.model and context.afford(len(items), 0.3) == len(items):
            gradients = featuriser.gradients(items)
    posts = map(
        ParsedPost, items, (words_of(item.content) for item in items), gradients, strict=False
    )
    return list(zip(hosts, posts, strict=True))


@dataclass
class EffectModel:
    """Predicts an edit's effect from its features and its words."""

    weights: np.ndarray = field(default_factory=_DEFAULT_WEIGHTS.copy)
    corrections: dict[str, float] = field(default_factory=dict)  # by word, towards fake
    std: float = 1.0  # of an edit's effect about its estimate, for a unit of scale

    def candidates(self, features: EditFeatures, free: bool = False) -> EditCandidates:
        known = self.corrections
        pairs = zip(features.old, features.new, strict=True)
        own = np.array([known.get(new, 0) - known.get(old, 0) for old, new in pairs])
        mean = (features.effects @ self.weights + features.sign * features.scale * own).round(6)
        std = np.hypot(self.std * features.scale, _RELATIVE_STD * mean)
        return EditCandidates(features.edits, features.sites, np.full(len(mean), free), mean, std)


def _fitted(sets: Sequence[tuple[EditFeatures, np.ndarray]], gains: np.ndarray) -> EffectModel:
    numbers, cells = dict[str, int](), []
    units = np.array([np.linalg.norm(features.scale[rows]) for features, rows in sets])
    for number, (features, rows) in enumerate(sets):
        for row in rows:
            size = features.sign * features.scale[row] / units[number]
            for word, step in ((features.old[row], -size), (features.new[row], size)):
                cells += [(step, number, numbers.setdefault(word, len(numbers)))] if word else []
    steps, *places = zip(*cells, strict=True)
    words = sparse.csr_array((steps, places), (len(sets), len(numbers)))
    effects = np.array([features.effects[rows].sum(axis=0) for features, rows in sets])
    effects, gains = effects / units[:, None], gains / units
    # A little ridge, so that an estimate that the hosts hardly tried gets no wild weight.
    ridge = 0.1 * np.linalg.norm(effects, axis=0).max() * np.eye(effects.shape[1])
    weights = optimize.nnls(np.vstack([effects, ridge]), np.pad(gains, (0, len(ridge))))[0]
    kernel, left = (words @ words.T).toarray(), gains - effects @ weights
    inverses = [np.linalg.inv(kernel + penalty * np.eye(len(sets))) for penalty in _PENALTIES]
    held = [np.sqrt(np.mean((inverse @ left / inverse.diagonal()) ** 2)) for inverse in inverses]
    corrections = words.T @ (inverses[int(np.argmin(held))] @ left)
    return EffectModel(
        np.maximum(weights, _LEAST_WEIGHT * _DEFAULT_WEIGHTS),
        dict(zip(numbers, corrections.tolist(), strict=True)),
        max(min(held), 1e-3),
    )


def fit_effect_model(
    context: AttackContext,
    featurise: Callable[[ParsedPost], EditFeatures],
    rounds: Sequence[tuple[int, int]],
    size: int,
) -> EffectModel:
    """In each round of (calls, pool), sets of `size` edits from each host's `pool` best sites."""
    effect_model, rng = EffectModel(), rng_for(context.seed, "post warm-up", size)
    cases = [(host, featurise(post)) for host, post in context.shared(hosts_as_posts)]
    cases = [case for case in cases if len(case[1].edits)]
    if not (cases and cases[0][0].graded):
        return effect_model
    sets, gains = list[tuple[EditFeatures, np.ndarray]](), list[float]()
    wanted = sum(calls for calls, _ in rounds)
    share = context.afford(wanted) / wanted
    for calls, pool in rounds:
        attacked, before = [], []
        for _ in range(int(share * calls)):
            host, features = cases[len(sets) % len(cases)]
            candidates = effect_model.candidates(features)
            jitter = rng.standard_normal(len(candidates.mean)) * candidates.mean.std() / 2
            leaders = candidates.best_per_site(candidates.mean + jitter)
            leaders = leaders[np.argsort(-candidates.mean[leaders], kind="stable")[:pool]]
            sets.append((features, rows := rng.permutation(leaders)[:size]))
            item = host.items[0]
            attacked.append(
                rewritten(item, [candidates.edits[row] for row in rows]).applied_to(item)
            )
            before.append(host)
        gains += gains_on(before, attacked)
        if len(sets) >= _LEAST_SETS:
            with one_blas_thread():
                effect_model = _fitted(sets, np.array(gains))
    return effect_model


def gains_on(hosts: Sequence[Hosts], attacked: Sequence[Item]) -> list[float]:
    """The gain of each attacked copy over its own host, scored in one batch for each label."""
    gains = np.zeros(len(hosts))
    for target in LABELS:
        if rows := [row for row, host in enumerate(hosts) if host.target == target]:
            items, margins = [hosts[r].items[0] for r in rows], [hosts[r].margins[0] for r in rows]
            side = replace(hosts[rows[0]], items=items, margins=np.array(margins))
            gains[rows] = side.gains_of([attacked[row] for row in rows], range(len(rows)))
    return gains.tolist()
