"""All of a kernel detector's fit that does not depend on the labels."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from gullible.corpus.duplicates import duplicate_clusters
from gullible.corpus.item import Item
from gullible.detectors.kernel.design import NgramDesign, VectorDesign
from gullible.detectors.kernel.gate import Gate
from gullible.detectors.kernel.iterative import IterativeRidge
from gullible.detectors.kernel.product import ProductDesign
from gullible.detectors.kernel.ridge import Solution, solve_ridge
from gullible.detectors.kernel.smoothing import smoothing_matrix
from gullible.detectors.kernel.views import View
from gullible.detectors.protocol import Training
from gullible.seeds import stable_hash

MOST_EXACT = 7000  # items; past this, time and memory grow only in step with them
SAMPLE = 4096  # of those past it: they choose the penalty, and are the support vectors
_LEAST_EVENTS = 3
_LEAST_ITEMS_PER_EVENT = 20  # on average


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
        self.kernel = np.zeros((len(self.sample),) * 2, np.float32)  # the views' sum, on the sample
        for design in self.designs:
            design.add_kernel(self.kernel, self.sample)
        self.iterative = (
            None if exact else IterativeRidge([d.times for d in self.designs], len(items))
        )
        vectors = [design for design in self.designs if isinstance(design, VectorDesign)]
        self.sentences = vectors[0] if vectors else None
        # Smoothing and the product kernel need every item in the support, and one sentence vector
        # that stands for the whole post, as it does where posts have no titles.
        self._whole_posts = self.sentences if exact and len(vectors) == 1 else None

    @cached_property
    def smoothing(self) -> sparse.csr_array | None:
        return smoothing_matrix(self._whole_posts.vectors) if self._whole_posts else None

    @cached_property
    def product(self) -> ProductDesign | None:
        return ProductDesign(self._whole_posts, self.items) if self._whole_posts else None

    @cached_property
    def events(self) -> np.ndarray:
        """A number for each item's event."""
        return np.unique([item.event or "" for item in self.items], return_inverse=True)[1]

    @cached_property
    def gate(self) -> Gate | None:
        """None unless every item names its event, and there are enough to leave each out in turn."""
        enough = _LEAST_EVENTS <= self.events.max() + 1 <= len(self.items) / _LEAST_ITEMS_PER_EVENT
        if not (self.sentences and enough and all(item.event for item in self.items)):
            return None
        return Gate.fit(
            self.sentences.view.part,
            [self.items[row] for row in self.sample.tolist()],
            self.sentences.support,
            self.clusters[self.sample],
            self.events[self.sample],
        )

    def solve(
        self,
        targets: np.ndarray,
        penalties: Sequence[float],
        groups: np.ndarray,
        smoothing: sparse.csr_array | None = None,
    ) -> Solution:
        """The penalty stands for the variance of the labels' noise, so a sample's serves for all."""
        rows = self.sample
        found = solve_ridge(self.kernel, targets[rows], penalties, groups[rows], smoothing)
        return self.iterative.solve(targets, found.penalty, groups) if self.iterative else found
