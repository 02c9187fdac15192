"""Calibrated kernel ridge regression over several views of an item: the base of `post` and `timeline`.

The main head is smoothed over neighbours, and takes the product kernel, which padding moves far
less, where that is as accurate. Under wrong labels it is self-trained instead.

Where items name their events, a second head serves events that
training never met, and a gate blends the two.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit

from gullible.batches import batches
from gullible.corpus.item import Item, Kind, is_fake
from gullible.detectors.kernel.calibration import calibrate
from gullible.detectors.kernel.gate import Gate
from gullible.detectors.kernel.product import ProductDesign, ProductView
from gullible.detectors.kernel.ridge import PENALTIES, Solution, solve_ridge
from gullible.detectors.kernel.self_training import self_trained
from gullible.detectors.kernel.smoothing import smoothed
from gullible.detectors.kernel.system import KernelSystem
from gullible.detectors.kernel.views import NgramView, VectorView, View, WordTable, view_from_state
from gullible.detectors.protocol import Training
from gullible.stats import balanced_accuracy
from gullible.storage.folders import State
from gullible.text.folding import canonical, fold, folded

_NEW_EVENT_PENALTY = 30.0  # at least: only the broadest patterns carry over to a new event
_CLEAN_PENALTY = 2.2  # a larger one is a sign of wrong labels, which the product kernel memorises
_MOST_LOST = 0.005  # of held-out balanced accuracy, to the product kernel


def _main_head(system: KernelSystem, truth: np.ndarray) -> tuple[Solution, ProductDesign | None]:
    """Its solution, and the product kernel if that was taken in place of the sum."""

    def accuracy(head: Solution) -> float:
        slope, offset = calibrate(head.held, truth)
        return balanced_accuracy(truth, slope * head.held + offset >= 0)

    problem = truth - truth.mean(), PENALTIES, system.clusters, system.smoothing
    summed = system.solve(*problem)
    if summed.penalty <= _CLEAN_PENALTY and system.product:
        head = solve_ridge(system.product.kernel, *problem)
        if accuracy(head) >= accuracy(summed) - _MOST_LOST:
            return head, system.product
    return summed, None


@dataclass(eq=False, repr=False)
class KernelDetector:
    kinds: ClassVar[tuple[Kind, ...]]
    self_trains: ClassVar[bool] = False

    views: Sequence[NgramView | VectorView]
    config: dict[str, Any]  # `heads` has the slope and offset of each
    product: ProductView | None = None
    support_scores: np.ndarray | None = None  # the main head's raw ones, where it is smoothed
    keywords: WordTable | None = None  # the gate's
    # After `fit`: each training item's logit from the main head before any self-training,
    # with that item left out.
    out_of_fold: np.ndarray = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def views_for(cls, items: Sequence[Item]) -> list[View]:
        raise NotImplementedError

    def _system(self, training: Training) -> KernelSystem:
        items = [*training.items, *training.planted]

        def build() -> KernelSystem:
            read = [self.as_read(replace(item, label=None)) for item in items]
            return KernelSystem(self.views_for(read), read, training)

        return training.reused(type(self), items, build)

    @classmethod
    def fit(cls, training: Training) -> Self:
        self = cls([], {"canonical": True})
        system, truth = self._system(training), is_fake([*training.items, *training.planted])
        main, product = _main_head(system, truth)
        heads, lines = [main], [calibrate(main.held, truth)]
        self.out_of_fold = lines[0][0] * main.held + lines[0][1]
        self.config["penalty"] = main.penalty
        if cls.self_trains and main.penalty > _CLEAN_PENALTY and not product:
            heads[0], lines[0] = self_trained(system, truth, self.out_of_fold, main.penalty)

        if system.gate:
            penalty = max(main.penalty, _NEW_EVENT_PENALTY)
            heads.append(system.solve(truth - truth.mean(), [penalty], system.events))
            # No offset: a few events cannot tell the next one's share of fakes, so this head calls
            # fake whatever scores above the training mean.
            lines.append((calibrate(heads[1].held, truth)[0], 0.0))
            self.config["gate"], self.keywords = system.gate.coefficients, system.gate.keywords

        # No view holds the kernel's constant term, so it goes into each head's offset.
        self.config["heads"] = [
            (slope, offset + slope * head.dual.sum(dtype=float))
            for (slope, offset), head in zip(lines, heads, strict=True)
        ]
        duals = np.stack([head.dual for head in heads], axis=1, dtype=np.float32)
        if system.smoothing is not None:
            self.support_scores = (product or system).kernel @ duals[:, 0]
        designs = system.designs
        if product:
            self.product, duals[:, 0] = product.fitted(main.dual), 0
            designs = [design for design in designs if design is system.sentences or system.gate]
        self.views = [design.fitted(duals) for design in designs]
        return self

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
        cosines = {v: v.similarities(items) for v in self.views if isinstance(v, VectorView)}
        similarities = next(iter(cosines.values()), np.zeros(0))  # of the whole text
        scores = [
            view.scores(cosines[view]) if isinstance(view, VectorView) else view.scores(items)
            for view in self.views
        ]
        heads = np.sum(scores, axis=0)
        if self.product:
            heads[:, 0] = self.product.scores(items, similarities)
        if self.support_scores is not None:
            heads[:, 0] = smoothed(heads[:, 0], similarities, self.support_scores)
        slopes, offsets = np.array(self.config["heads"]).T
        heads = heads * slopes + offsets
        if "gate" not in self.config:
            return heads[:, 0]
        known = Gate(self.config["gate"], self.keywords)(items, similarities)
        return known * heads[:, 0] + (1 - known) * heads[:, 1]

    def __call__(self, items: Sequence[Item]) -> np.ndarray:
        return expit(self.logits(items))

    def state(self) -> State:
        parts = {str(n): view.state() for n, view in enumerate(self.views)}
        parts |= {"product": self.product.state()} if self.product else {}
        parts |= {"keywords": self.keywords.state()} if self.keywords else {}
        arrays = {} if self.support_scores is None else {"support_scores": self.support_scores}
        return State("kernel", self.config, arrays, parts)

    @classmethod
    def from_state(cls, state: State) -> Self:
        parts = state.parts
        return cls(
            [view_from_state(parts[str(n)]) for n in range(sum(map(str.isdigit, parts)))],
            state.config,
            ProductView.from_state(parts["product"]) if "product" in parts else None,
            state.arrays.get("support_scores"),
            WordTable.from_state(parts["keywords"]) if "keywords" in parts else None,
        )
