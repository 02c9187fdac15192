"""Which items a command tests on: never those that the model was fitted on."""

from collections import Counter
from typing import Literal

import numpy as np

from gullible.corpus.duplicates import Seen, duplicate_clusters
from gullible.corpus.folds import Split, divide, hold_out
from gullible.corpus.item import Corpus, Item
from gullible.corpus.names import HOW_TO_LABEL
from gullible.errors import GullibleError
from gullible.seeds import stable_hash

SplitBy = Literal["duplicates", "event", "time"]
TEST_SHARE = 0.2


class NothingToTestError(GullibleError):
    """Every item that could be tested has been seen."""


def _event_sizes(items: list[Item]) -> Counter[str]:
    sizes = Counter(item.event or "" for item in items)
    if "" in sizes or len(sizes) < 2:
        raise GullibleError(
            "A split by event needs an `event` on every item, and two events or more. If that column has another name, give --column event=NAME."
        )
    return sizes


def _by_event(items: list[Item], seed: int) -> Split:
    sizes = _event_sizes(items)
    held: list[str] = []
    gap = TEST_SHARE * len(items)
    for event in sorted(sizes, key=lambda event: stable_hash(seed, event)):
        if sizes[event] < 2 * gap and len(held) < len(sizes) - 1:
            held.append(event)
            gap -= sizes[event]
    held = held or [min(sizes, key=lambda event: (sizes[event], event))]
    method = f"{len(held)} of {len(sizes)} events held out"
    return divide(items, [item.event in held for item in items], method)


def leave_events_out(items: list[Item], most: int = 10) -> list[Split]:
    """Each event is the test part once; past `most` events, they go in that many groups."""
    place = {event: number % most for number, event in enumerate(sorted(_event_sizes(items)))}
    splits = [
        divide(items, [place[str(item.event)] == n for item in items], "")
        for n in set(place.values())
    ]
    return [_without_seen(split, Seen()) for split in splits]


def _by_time(items: list[Item], problem: str | None) -> Split:
    times = sorted(item.time for item in items if item.time)
    if len(times) < len(items):
        raise GullibleError(
            problem
            or f"A split by time needs a `time` on every item; {len(items) - len(times)} lack one."
        )
    start = times[int(len(times) * (1 - TEST_SHARE))]
    later = [bool(item.time and item.time >= start) for item in items]
    return divide(items, later, f"test from {start:%Y-%m-%d %H:%M} UTC")


def _given(corpus: Corpus, by: SplitBy | None, test: Corpus | None, seed: int) -> Split | None:
    items = corpus.labelled
    if test and by:
        raise GullibleError("Give --test or --split-by, not both.")
    if test:
        return Split(items, test.labelled, "the test part is a file of its own")
    if by == "duplicates":
        return hold_out(items, TEST_SHARE, seed)
    if by == "event":
        return _by_event(items, seed)
    if by == "time":
        return _by_time(items, corpus.time_problem)
    if by:
        raise GullibleError(f"A split is by duplicates, event or time, not {by!r}.")
    parts = {item.split for item in items}
    if "test" not in parts or parts == {"test"}:
        return None
    if None in parts:
        blank = next(item.id for item in items if not item.split)
        raise GullibleError(
            f"The `split` column is empty for item {blank!r}. Fill it, or give --split-by."
        )
    return divide(items, [item.split == "test" for item in items], "the file's split column")


def split_corpus(
    corpus: Corpus,
    seed: int,
    by: SplitBy | None = None,
    test: Corpus | None = None,
    seen: Seen | None = None,
    whole: bool = False,
) -> Split:
    """The split that a command uses. No test item is a near copy of a `seen` or a train item.

    With `whole`, nothing is to be fitted, so every unseen item is tested unless a split is given.
    """
    items, seen = corpus.labelled, seen or Seen()
    if not items:
        raise GullibleError(f"{corpus.source} has no labels. {HOW_TO_LABEL}")
    split = _given(corpus, by, test, seed)
    if split is None:
        known = seen.covers(items)
        mostly_seen = known.any() and (whole or known.mean() >= 0.5)
        if known.any():  # on any split, so that a model and its defence meet the same items
            clusters = duplicate_clusters(items)
            known = np.isin(clusters, clusters[known])
            seen |= Seen(frozenset(items[row].fingerprint for row in np.flatnonzero(known)))
        if mostly_seen:
            split = divide(items, ~known, "the items that the model has not seen")
        elif whole:
            split = Split([], items, "every labelled item")
        else:
            split = hold_out(items, TEST_SHARE, seed)
    return _without_seen(split, seen)


def _without_seen(split: Split, seen: Seen) -> Split:
    taken = (seen | Seen.of(split.train)).covers(split.test)
    fresh = [item for item, out in zip(split.test, taken, strict=True) if not out]
    if dropped := len(split.test) - len(fresh):
        method = f"{split.method}; {dropped:,} test items left out as already seen"
        split = Split(split.train, fresh, method)
    if not split.test:
        raise NothingToTestError(
            f"No item is left to test on: {split}. A model is never scored on what it was fitted on. "
            "Give it more data, other data with --test, or the seed and split that it was trained with."
        )
    return split
