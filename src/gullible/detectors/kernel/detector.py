"""A calibrated ridge detector over several views of an item: the frame of `post` and `timeline`.

Where items name their events it has two heads. One is for stories near those it was trained on.
The other is for a new event: smoother, and calibrated with each event left out in turn.
An item's distance from the training items blends them.

The first head takes the product kernel, which padding moves far less, where that is as accurate.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit

from gullible.batches import batches
from gullible.corpus.item import Item, Kind, is_fake
from gullible.detectors.kernel.calibration import calibrate
from gullible.detectors.kernel.design import VectorDesign
from gullible.detectors.kernel.familiarity import familiarity, fit_gate
from gullible.detectors.kernel.product import ProductView
from gullible.detectors.kernel.ridge import PENALTIES, Solution
from gullible.detectors.kernel.system import KernelSystem, system_of
from gullible.detectors.kernel.views import NgramView, VectorView, View, view_from_state
from gullible.detectors.protocol import Training
from gullible.stats import balanced_accuracy
from gullible.storage.folders import State
from gullible.text.folding import canonical, fold, folded

_LEAST_EVENTS = 3
_FAR_SMOOTHING = 10
_CLEAN_PENALTY = 2.2  # a larger one is a sign of wrong labels, which the product kernel memorises
_MOST_LOST = 0.003  # of held-out balanced accuracy, to the product kernel


def _product_head(system: KernelSystem, summed: Solution, truth: np.ndarray) -> Solution | None:
    def accuracy(head: Solution) -> float:
        slope, offset = calibrate(head.held, truth)
        return balanced_accuracy(truth, slope * head.held + offset >= 0)

    if summed.penalty > _CLEAN_PENALTY or not system.product:
        return None
    head = system.product.ridge.solve(truth - truth.mean(), PENALTIES, system.clusters)
    return head if accuracy(head) >= accuracy(summed) - _MOST_LOST else None


class KernelDetector:
    kinds: ClassVar[tuple[Kind, ...]]

    def __init__(
        self,
        views: Sequence[NgramView | VectorView],
        config: dict[str, Any],
        product: ProductView | None = None,
    ) -> None:
        self.views, self.config, self.product = list(views), config, product
        self.out_of_fold = np.zeros(0)  # after `fit`: each training item's logit, with it left out

    @classmethod
    def views_for(cls, items: Sequence[Item]) -> list[View]:
        raise NotImplementedError

    @classmethod
    def fit(cls, training: Training) -> Self:
        blank = cls([], {"canonical": True})
        own, planted = (
            [blank.as_read(item) for item in part] for part in (training.items, training.planted)
        )
        training, items = replace(training, items=own, planted=planted), [*own, *planted]
        system, truth = system_of(cls.views_for(items), training), is_fake(items)
        targets = truth - truth.mean()
        heads = [system.solve(targets, PENALTIES, system.clusters)]
        penalty = heads[0].penalty
        config = blank.config | {"penalty": penalty}
        heads[0] = (robust := _product_head(system, heads[0], truth)) or heads[0]

        names, events = np.unique([item.event or "" for item in items], return_inverse=True)
        meaning = next((d for d in system.designs if isinstance(d, VectorDesign)), None)
        if meaning and "" not in names and _LEAST_EVENTS <= len(names) <= len(items) / 20:
            smoother = max(penalty, _FAR_SMOOTHING * min(penalty, 3))
            heads.append(system.solve(targets, [smoother], events))
            rows = system.sample
            config["gate"] = fit_gate(meaning.support, system.clusters[rows], events[rows])

        lines = [calibrate(head.held, truth, balanced=n == 1) for n, head in enumerate(heads)]
        # No view holds the kernel's constant term, so it goes into each head's offset.
        config["heads"] = [
            (slope, offset + slope * head.dual.sum(dtype=float))
            for (slope, offset), head in zip(lines, heads, strict=True)
        ]
        duals = np.stack([head.dual for head in heads], axis=1, dtype=np.float32)
        designs, product = system.designs, None
        if robust and system.product:
            product, duals[:, 0] = system.product.fitted(robust.dual), 0
            designs = [d for d in designs if d is meaning or len(heads) > 1]
        fitted = cls([design.fitted(duals) for design in designs], config, product)
        fitted.out_of_fold = lines[0][0] * heads[0].held + lines[0][1]
        return fitted

    @property
    def form(self) -> Callable[[str], str]:
        """How it folds text. Models of format version 1 were trained on cased text."""
        return canonical if self.config.get("canonical") else fold

    def as_read(self, item: Item) -> Item:
        return folded(item if "account" in self.kinds else item.with_comments(()), self.form)

    def logits(self, items: Sequence[Item]) -> np.ndarray:
        return np.concatenate([np.zeros(0), *map(self._logits, batches(items, 512))])

    def _logits(self, items: Sequence[Item]) -> np.ndarray:
        items = [self.as_read(item) for item in items]
        nearness = {v: v.similarities(items) for v in self.views if isinstance(v, VectorView)}
        scores = [
            view.scores(nearness[view]) if isinstance(view, VectorView) else view.scores(items)
            for view in self.views
        ]
        slopes, offsets = np.array(self.config["heads"]).T
        heads = np.sum(scores, axis=0)
        if self.product:
            heads[:, 0] = self.product.scores(items, *nearness.values())
        heads = heads * slopes + offsets
        if "gate" not in self.config:
            return heads[:, 0]
        slope, offset = self.config["gate"]
        near = expit(slope * familiarity(next(iter(nearness.values()))) + offset)
        return near * heads[:, 0] + (1 - near) * heads[:, 1]

    def __call__(self, items: Sequence[Item]) -> np.ndarray:
        return expit(self.logits(items))

    def state(self) -> State:
        parts = {str(n): view.state() for n, view in enumerate(self.views)}
        parts |= {"product": self.product.state()} if self.product else {}
        return State("kernel", self.config, parts=parts)

    @classmethod
    def from_state(cls, state: State) -> Self:
        product = state.parts.get("product")
        count = len(state.parts) - bool(product)
        views = [view_from_state(state.parts[str(n)]) for n in range(count)]
        return cls(views, state.config, ProductView.from_state(product) if product else None)
