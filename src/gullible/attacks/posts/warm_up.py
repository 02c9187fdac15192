"""Learning on train items how the victim answers one kind of edit.

Random sets of promising edits are scored. Regression then weighs the first guesses, and gives a
correction for each word that went or came. What it leaves unexplained is the search's uncertainty.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import optimize, sparse

from gullible.attacks.context import AttackContext
from gullible.attacks.hosts import MOST_DRAWN, Hosts
from gullible.attacks.posts.edits import Offer, rewritten
from gullible.attacks.posts.reading import REACH_CALLS, Guesses, Post, Reader
from gullible.attacks.posts.wording import words_of
from gullible.corpus.item import LABELS, Item
from gullible.detectors.meter import OutOfCallsError
from gullible.hardware import one_blas_thread
from gullible.seeds import rng_for

_UNMEASURED = np.array([1.0, 0.3, 1.0, 0.3, 0.1])  # the estimates' weights
_LEAST_WEIGHT = 0.02  # of those: where nothing moved the hosts, the guesses still rank the edits
_PENALTIES = np.geomspace(0.3, 300, 7)
_LEAST_SETS = 12
_RELATIVE_SPREAD = 0.15


def shared_calls(context: AttackContext) -> int:
    """The most for the hosts, their gradients, and the model's reach."""
    return 2 * MOST_DRAWN + REACH_CALLS


def hosts_as_posts(context: AttackContext) -> list[tuple[Hosts, Post]]:
    """Each host alone, the labels taking turns."""
    reader, sides = context.shared(Reader), context.shared(Hosts.draw).values()
    hosts = [side.take([n]) for n in range(MOST_DRAWN) for side in sides if n < len(side)]
    items = [host.items[0] for host in hosts]
    gradients: list[Any] = [None] * len(items)
    with suppress(OutOfCallsError):
        if reader.model and context.afford(len(items), 0.3) == len(items):
            gradients = reader.gradients(items)
    posts = map(Post, items, (words_of(item.content) for item in items), gradients)
    return list(zip(hosts, posts, strict=True))


@dataclass
class Response:
    """The victim's response to one kind of edit, as far as it is known."""

    weights: np.ndarray = field(default_factory=_UNMEASURED.copy)
    corrections: dict[str, float] = field(default_factory=dict)  # by word, towards fake
    spread: float = 1.0  # of an edit's effect about its estimate, for a unit of exposure

    def offer(self, guesses: Guesses, free: bool = False) -> Offer:
        known = self.corrections
        pairs = zip(guesses.old, guesses.new, strict=True)
        own = np.array([known.get(new, 0) - known.get(old, 0) for old, new in pairs])
        mean = (guesses.effects @ self.weights + guesses.sign * guesses.exposure * own).round(6)
        spread = np.hypot(self.spread * guesses.exposure, _RELATIVE_SPREAD * mean)
        return Offer(guesses.edits, guesses.sites, np.full(len(mean), free), mean, spread)


def _fitted(sets: Sequence[tuple[Guesses, np.ndarray]], gains: np.ndarray) -> Response:
    numbers, cells = dict[str, int](), []
    units = np.array([np.linalg.norm(guesses.exposure[rows]) for guesses, rows in sets])
    for number, (guesses, rows) in enumerate(sets):
        for row in rows:
            size = guesses.sign * guesses.exposure[row] / units[number]
            for word, step in ((guesses.old[row], -size), (guesses.new[row], size)):
                cells += [(step, number, numbers.setdefault(word, len(numbers)))] if word else []
    steps, *places = zip(*cells, strict=True)
    words = sparse.csr_array((steps, places), (len(sets), len(numbers)))
    effects = np.array([guesses.effects[rows].sum(axis=0) for guesses, rows in sets])
    effects, gains = effects / units[:, None], gains / units
    # A little ridge, so that an estimate that the hosts hardly tried gets no wild weight.
    ridge = 0.1 * np.linalg.norm(effects, axis=0).max() * np.eye(effects.shape[1])
    weights = optimize.nnls(np.vstack([effects, ridge]), np.pad(gains, (0, len(ridge))))[0]
    kernel, left = (words @ words.T).toarray(), gains - effects @ weights
    inverses = [np.linalg.inv(kernel + penalty * np.eye(len(sets))) for penalty in _PENALTIES]
    held = [np.sqrt(np.mean((inverse @ left / inverse.diagonal()) ** 2)) for inverse in inverses]
    corrections = words.T @ (inverses[int(np.argmin(held))] @ left)
    return Response(
        np.maximum(weights, _LEAST_WEIGHT * _UNMEASURED),
        dict(zip(numbers, corrections.tolist(), strict=True)),
        max(min(held), 1e-3),
    )


def learn(
    context: AttackContext,
    guess: Callable[[Post], Guesses],
    rounds: Sequence[tuple[int, int]],
    size: int,
) -> Response:
    """In each round of (calls, pool), sets of `size` edits from each host's `pool` best sites."""
    response, rng = Response(), rng_for(context.seed, "post warm-up", size)
    cases = [(host, guess(post)) for host, post in context.shared(hosts_as_posts)]
    cases = [case for case in cases if len(case[1].edits)]
    if not (cases and cases[0][0].graded):
        return response
    sets, gains = list[tuple[Guesses, np.ndarray]](), list[float]()
    wanted = sum(calls for calls, _ in rounds)
    share = context.afford(wanted) / wanted
    for calls, pool in rounds:
        attacked, before = [], []
        for _ in range(int(share * calls)):
            host, guesses = cases[len(sets) % len(cases)]
            offer = response.offer(guesses)
            jitter = rng.standard_normal(len(offer.mean)) * offer.mean.std() / 2
            leaders = offer.leaders(offer.mean + jitter)
            leaders = leaders[np.argsort(-offer.mean[leaders], kind="stable")[:pool]]
            sets.append((guesses, rows := rng.permutation(leaders)[:size]))
            item = host.items[0]
            attacked.append(rewritten(item, [offer.edits[row] for row in rows]).applied_to(item))
            before.append(host)
        gains += gains_on(before, attacked)
        if len(sets) >= _LEAST_SETS:
            with one_blas_thread():
                response = _fitted(sets, np.array(gains))
    return response


def gains_on(hosts: Sequence[Hosts], attacked: Sequence[Item]) -> list[float]:
    """One batch for each label."""
    gains = np.zeros(len(hosts))
    for target in LABELS:
        if rows := [row for row, host in enumerate(hosts) if host.target == target]:
            items, margins = [hosts[r].items[0] for r in rows], [hosts[r].margins[0] for r in rows]
            side = replace(hosts[rows[0]], items=items, margins=np.array(margins))
            gains[rows] = side.gains_of([attacked[row] for row in rows], range(len(rows)))
    return gains.tolist()
