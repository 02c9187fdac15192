"""A calibrated ridge detector over several views of an item: the frame of `post` and `timeline`.

Where items name their events it has two heads. One is for stories near those it was trained on.
The other is for a new event: smoother, and calibrated with each event left out in turn.
An item's distance from the training items blends them.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit

from gullible.corpus.duplicates import duplicate_clusters
from gullible.corpus.item import Item, Kind, is_fake, items_fingerprint
from gullible.corpus.splits import folds
from gullible.detectors.protocol import Training
from gullible.detectors.ridge import PENALTIES, Spectrum, calibrate, members_of
from gullible.detectors.views import Design, NgramView, VectorView, View, view_from_state
from gullible.storage.folders import State

_EXPERT = 7000  # past this many items, separate solutions are averaged: time and memory stay linear
_LEAST_EVENTS = 3
_FAR_SMOOTHING = 10
_NEIGHBOURS = 10


class _Problem:
    """All of a fit that does not depend on the labels."""

    def __init__(self, views: Sequence[View], items: Sequence[Item], training: Training) -> None:
        self.designs = [Design(view, items, lambda: training.encoder.name) for view in views]
        self.clusters = duplicate_clusters(items)
        count = -(-len(items) // _EXPERT)
        self.experts = members_of(folds(items, count, 0)) if count > 1 else [np.arange(len(items))]
        self._only: Spectrum | None = None

    def spectrum(self, members: np.ndarray) -> Spectrum:
        if self._only:
            return self._only
        kernel = self.designs[0].kernel(members)
        for design in self.designs[1:]:
            kernel += design.kernel(members)
        spectrum = Spectrum(kernel)
        self._only = spectrum if len(self.experts) == 1 else None
        return spectrum


def _problem(views: Sequence[View], training: Training) -> _Problem:
    """A noise study fits the same items under many labellings, and lends a memo to keep this in."""
    items = [replace(item, label=None) for item in (*training.items, *training.planted)]
    if training.memo is None:
        return _Problem(views, items, training)
    key = (tuple(views), items_fingerprint(items))
    if key not in training.memo:
        training.memo[key] = _Problem(views, items, training)
    return training.memo[key]


def _familiarity(similarities: np.ndarray) -> np.ndarray:
    count = min(_NEIGHBOURS, similarities.shape[1])
    return np.partition(similarities, -count, axis=1)[:, -count:].mean(axis=1)


def _familiarity_apart(vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    parts = np.array_split(np.arange(len(vectors)), 1 + len(vectors) // 512)
    return np.concatenate(
        [
            _familiarity(np.where(groups[rows, None] == groups, 0, vectors[rows] @ vectors.T))
            for rows in parts
        ]
    )


class KernelDetector:
    kinds: ClassVar[tuple[Kind, ...]]

    def __init__(self, views: Sequence[NgramView | VectorView], config: dict[str, Any]) -> None:
        self.views, self.config = list(views), config
        self.out_of_fold = np.zeros(0)  # after `fit`: each training item's logit, with it left out

    @classmethod
    def views_for(cls, items: Sequence[Item]) -> list[View]:
        raise NotImplementedError

    @classmethod
    def fit(cls, training: Training) -> Self:
        items = [*training.items, *training.planted]
        problem, truth = _problem(cls.views_for(items), training), is_fake(items)
        targets = truth - truth.mean()
        names, events = np.unique([item.event or "" for item in items], return_inverse=True)
        vectors = next((design.rows for design in problem.designs if not design.view.grams), None)
        two_heads = (
            vectors is not None
            and "" not in names
            and _LEAST_EVENTS <= len(names) <= len(items) / 20
        )
        dual, held = np.zeros((2, len(items), 1 + two_heads))
        for members in problem.experts:
            spectrum = problem.spectrum(members)
            duals, predictions = spectrum.solve(
                targets[members], PENALTIES, problem.clusters[members]
            )
            best = np.square(predictions - targets[members, None]).mean(axis=0).argmin()
            dual[members, 0], held[members, 0] = duals[:, best], predictions[:, best]
            if two_heads:
                penalty = max(PENALTIES[best], _FAR_SMOOTHING * min(PENALTIES[best], 3))
                dual[members, 1:], held[members, 1:] = spectrum.solve(
                    targets[members], [penalty], events[members]
                )
        config: dict[str, Any] = {
            "heads": [calibrate(held[:, n], truth, balanced=n == 1) for n in range(1 + two_heads)]
        }
        config["penalty"] = float(PENALTIES[best])
        if vectors is not None and two_heads:
            familiarity, strange = (
                _familiarity_apart(vectors, groups) for groups in (problem.clusters, events)
            )
            config["gate"] = calibrate(
                np.append(familiarity, strange), np.arange(2 * len(items)) < len(items)
            )
        dual /= len(problem.experts)
        (slope, offset), intercepts = config["heads"][0], dual.sum(axis=0)
        # No view holds the kernel's constant term, so it goes into each head's offset.
        config["heads"] = [
            (a, b + a * c) for (a, b), c in zip(config["heads"], intercepts, strict=True)
        ]
        fitted = cls([design.fitted(dual) for design in problem.designs], config)
        fitted.out_of_fold = slope * held[:, 0] + offset
        return fitted

    def logits(self, items: Sequence[Item]) -> np.ndarray:
        parts = [self._logits(items[start : start + 512]) for start in range(0, len(items), 512)]
        return np.concatenate([np.zeros(0), *parts])

    def _logits(self, items: Sequence[Item]) -> np.ndarray:
        slopes, offsets = np.array(self.config["heads"]).T
        heads: np.ndarray = sum(view.scores(items) for view in self.views) * slopes + offsets
        if "gate" not in self.config:
            return heads[:, 0]
        slope, offset = self.config["gate"]
        vectors = next(view for view in self.views if isinstance(view, VectorView))
        near = expit(slope * _familiarity(vectors.similarities(items)) + offset)
        return near * heads[:, 0] + (1 - near) * heads[:, 1]

    def __call__(self, items: Sequence[Item]) -> np.ndarray:
        return expit(self.logits(items))

    def state(self) -> State:
        return State(
            "kernel", self.config, parts={str(n): view.state() for n, view in enumerate(self.views)}
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            [view_from_state(state.parts[str(n)]) for n in range(len(state.parts))], state.config
        )


def strongest(texts: Sequence[str], weights: np.ndarray, count: int = 5) -> list[dict[str, Any]]:
    order = np.argsort(-np.abs(weights), kind="stable")[:count]
    return [{"text": texts[n], "weight": round(float(weights[n]), 4)} for n in order if weights[n]]
