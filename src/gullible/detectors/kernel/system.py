"""All of a kernel detector's fit that does not depend on the labels."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from gullible.corpus.duplicates import duplicate_clusters
from gullible.corpus.item import Item, items_fingerprint
from gullible.detectors.kernel.design import NgramDesign, VectorDesign
from gullible.detectors.kernel.iterative import IterativeRidge
from gullible.detectors.kernel.product import ProductDesign
from gullible.detectors.kernel.ridge import LanczosRidge, Solution
from gullible.detectors.kernel.views import View
from gullible.detectors.protocol import Training
from gullible.seeds import stable_hash

MOST_EXACT = 7000  # items; past this, time and memory grow only in step with them
SAMPLE = 4096  # of those past it: they choose the penalty, and are the support vectors


class KernelSystem:
    def __init__(self, views: Sequence[View], items: Sequence[Item], training: Training) -> None:
        exact = len(items) <= MOST_EXACT
        shuffled = np.argsort([stable_hash(item.id) for item in items], kind="stable")
        self.sample = np.arange(len(items)) if exact else shuffled[:SAMPLE]
        self.items, self.clusters = items, duplicate_clusters(items)
        self.designs = [
            NgramDesign(view, view.grams, items)
            if view.grams
            else VectorDesign(view, training.encoder.name, items, self.sample)
            for view in views
        ]
        kernel = self.designs[0].kernel(self.sample)
        for design in self.designs[1:]:
            kernel += design.kernel(self.sample)
        self.sampled = LanczosRidge(kernel)
        self.whole = None if exact else IterativeRidge([d.times for d in self.designs], len(items))

    @cached_property
    def product(self) -> ProductDesign | None:
        """For posts without titles, where one sentence vector stands for the whole."""
        meanings = [design for design in self.designs if isinstance(design, VectorDesign)]
        usable = len(meanings) == 1 and not self.whole
        return ProductDesign(meanings[0], self.items) if usable else None

    def solve(
        self, targets: np.ndarray, penalties: Sequence[float], groups: np.ndarray
    ) -> Solution:
        """The penalty stands for the variance of the labels' noise, so a sample's serves for all."""
        found = self.sampled.solve(targets[self.sample], penalties, groups[self.sample])
        return self.whole.solve(targets, found.penalty, groups) if self.whole else found


def system_of(views: Sequence[View], training: Training) -> KernelSystem:
    """A noise study fits the same items under many labellings, and lends a memo to keep this in."""
    items = [replace(item, label=None) for item in (*training.items, *training.planted)]
    if training.memo is None:
        return KernelSystem(views, items, training)
    key = (tuple(views), items_fingerprint(items))
    if key not in training.memo:
        training.memo[key] = KernelSystem(views, items, training)
    return training.memo[key]
