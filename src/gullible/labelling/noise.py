"""Planting wrong labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gullible.corpus.item import Item, is_fake, other
from gullible.seeds import rng_for

KINDS = {
    "random": "exactly this share of all labels, at random",
    "one-sided": "this share of the fake labels only",
    "hardest": "this share of all labels, mostly on the items that are hardest to call",
}


def choose_flips(
    items: Sequence[Item], kind: str, level: float, seed: int, margins: np.ndarray | None = None
) -> np.ndarray:
    """Which labels to flip, each at most once. `margins` are held-out logits, for `hardest`."""
    rng = rng_for(seed, "noise", kind)
    order = rng.permutation(len(items))
    if kind == "one-sided":
        order = order[is_fake(items)[order]]
    elif kind == "hardest":
        assert margins is not None
        order = np.argsort(
            np.abs(margins) + rng.normal(0, margins.std() / 4, len(items)), kind="stable"
        )
    return np.isin(np.arange(len(items)), order[: round(level * len(order))])


def flipped(items: Sequence[Item], flips: np.ndarray) -> list[Item]:
    return [
        replace(item, label=other(item.label)) if flip else item
        for item, flip in zip(items, flips, strict=True)
    ]
