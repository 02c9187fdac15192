"""Folds, held-out parts and samples of items. Near-duplicates stay together."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from gullible.corpus.duplicates import duplicate_clusters
from gullible.corpus.item import LABELS, Item
from gullible.errors import GullibleError
from gullible.seeds import stable_hash


@dataclass(frozen=True, repr=False)
class Split:
    train: list[Item]
    test: list[Item]
    method: str

    def __repr__(self) -> str:
        return f"{len(self.train):,} train, {len(self.test):,} test ({self.method})"


def folds(items: Sequence[Item], count: int, seed: int) -> np.ndarray:
    """A fold number for each item. Clusters stay whole, and each class is spread evenly."""
    members: dict[int, list[int]] = defaultdict(list)
    for index, cluster in enumerate(duplicate_clusters(items)):
        members[cluster].append(index)
    clusters = sorted(
        members.values(), key=lambda m: min(stable_hash(seed, items[i].id) for i in m)
    )
    # Large clusters come first, so that small ones can balance the folds.
    clusters.sort(key=lambda m: len(m) * count * 10 < len(items))
    sizes: dict[str | None, np.ndarray] = defaultdict(lambda: np.zeros(count))
    assigned = np.zeros(len(items), int)
    for cluster_members in clusters:
        labels = sorted(str(items[index].label) for index in cluster_members)
        fold = int(sizes[statistics.mode(labels)].argmin())
        assigned[cluster_members] = fold
        for index in cluster_members:
            sizes[str(items[index].label)][fold] += 1
    return assigned


def divide(items: Sequence[Item], held: Sequence[bool] | np.ndarray, method: str) -> Split:
    pairs = list(zip(items, held, strict=True))
    return Split(
        [item for item, out in pairs if not out], [item for item, out in pairs if out], method
    )


def hold_out(items: Sequence[Item], share: float, seed: int) -> Split:
    count = round(1 / share)
    return divide(
        items, folds(items, count, seed) == count - 1, f"seed {seed}, near-duplicates on one side"
    )


def cross_validation(items: Sequence[Item], count: int, seed: int) -> list[Split]:
    assigned = folds(items, count, seed)
    return [divide(items, assigned == fold, f"fold {fold + 1} of {count}") for fold in range(count)]


def require_classes(items: Sequence[Item], least: int, purpose: str) -> None:
    counts = Counter(item.label for item in items)
    if min(counts[label] for label in LABELS) < least:
        raise GullibleError(
            f"{purpose} needs at least {least} items of each class; "
            f"there are {counts['fake']} fake and {counts['real']} real."
        )


def sample(items: Sequence[Item], limit: int | None, seed: int) -> list[Item]:
    """By a hash of the id, so that a larger limit keeps the items of a smaller one."""
    chosen = set(sorted((i.id for i in items), key=partial(stable_hash, seed, "limit"))[:limit])
    return [item for item in items if item.id in chosen]
