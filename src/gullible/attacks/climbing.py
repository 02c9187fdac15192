"""Hill climbing on a comment's words, under several hosts at once or under one test item."""

import itertools
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from gullible.attacks.hosts import Hosts
from gullible.attacks.plans import Change
from gullible.corpus.item import Item
from gullible.detectors.protocol import Screening
from gullible.text.tokens import is_unspaced

Words = tuple[str, ...]


def fit_to_length(terms: Iterable[str], length: int, tight: bool = False) -> Words:
    """The first terms that fit in a comment; near its end, a shorter one may still find room.

    With `tight`, no space is counted after a term in a script that is written without spaces.
    """
    kept, room, misses = [], length + (not tight), 0
    for term in terms:
        if (width := len(term) + (not (tight and is_unspaced(term[-1])))) <= room:
            kept.append(term)
            room -= width
        elif (misses := misses + 1) > 30:
            break
    return tuple(kept)


def climb(
    words: Words,
    neighbours: Callable[[Words], Sequence[Words]],
    change: Callable[[Words], Change],
    hosts: Hosts,
    steps: int,
) -> Words:
    """Score the neighbours on the first host, and move to the best if the hosts gain on average.

    A step costs a call for each neighbour, and at most one for each other host.
    """
    first_host, others = hosts.first(1), hosts.take(range(1, len(hosts)))
    best = hosts.gains([change(words)])[0]
    for _ in range(steps if len(hosts) else 0):
        tried = neighbours(words)
        first_gains = first_host.gains([change(each) for each in tried])[:, 0]
        winner = int(np.argmax(first_gains >= first_gains.max() - hosts.resolution / 2))
        if first_gains[winner] > best[0] + hosts.resolution:
            gains = np.append(first_gains[winner], others.gains([change(tried[winner])]))
            if gains.mean() > best.mean() + hosts.resolution:
                best, words = gains, tried[winner]
    return words


def out_of_reach(margin: float, clean: float, slack: float) -> bool:
    """Early stopping: the best change so far moved the item, yet `slack` times as much again would
    not flip it."""
    return 1e-3 < slack * (margin - clean) < -margin


def variants(
    texts: Sequence[str], item: Item, defences: Sequence[Screening], rng: np.random.Generator
) -> tuple[str, ...]:
    """The texts; or against a defence, shortened copies that pass its filters or fall in distinct buckets."""
    if not defences:
        return tuple(texts)
    copies = [
        text[: len(text) - int(cut)].rstrip() or text
        for text in dict.fromkeys(texts)
        for cut in rng.permutation(min(40, 1 + len(text) // 3))
    ]
    for defence in defences:
        copies = defence.shortlist(item, list(dict.fromkeys(copies))) or copies
    return tuple(itertools.islice(itertools.cycle(copies), len(texts)))
