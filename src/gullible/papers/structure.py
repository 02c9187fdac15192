"""HDSF's trees: their properties by class, and the trees of chosen articles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import mannwhitneyu

from gullible.corpus.item import LABELS, Item
from gullible.detectors.model import Model
from gullible.detectors.neural.trees import PROPERTIES
from gullible.errors import GullibleError
from gullible.studies.data_summary import DataSummary
from gullible.text.sentences import sentences
lazy from gullible.detectors.neural.hdsf import SENTENCES, Hdsf


@dataclass(frozen=True)
class Contrast:
    fake: float
    real: float
    p_value: float  # Mann-Whitney, two-sided


@dataclass(frozen=True)
class Drawn:
    id: str
    label: str | None
    sentences: Sequence[str]
    parents: Sequence[int]


@dataclass(frozen=True)
class Structure:
    data: DataSummary
    properties: dict[str, Contrast]
    trees: list[Drawn]


def study_structure(
    model: Model, items: Sequence[Item], chosen: Sequence[Item], about: DataSummary
) -> Structure:
    network = model.detector
    if not isinstance(network, Hdsf) or not network.structured:
        raise GullibleError("Trees come from a model trained with --detector hdsf.")
    measured = [
        (item.label, tree.properties() | {"sentences": len(tree.parents)})
        for item, tree in zip(items, network.trees(items), strict=True)
        if len(tree.parents) > 1
    ]
    if {label for label, _ in measured} != set(LABELS):
        raise GullibleError(
            "Comparing trees needs test articles of both classes with two sentences or more."
        )
    contrasts = {}
    for name in (*PROPERTIES, "sentences"):  # each grows with length, which so stands beside them
        fake, real = (
            np.array([values[name] for label, values in measured if label == side])
            for side in LABELS
        )
        contrasts[name] = Contrast(
            float(fake.mean()),
            float(real.mean()),
            float(np.nan_to_num(mannwhitneyu(fake, real).pvalue, nan=1)),
        )
    trees = zip(chosen, network.trees(chosen), strict=True)
    return Structure(
        about,
        contrasts,
        [Drawn(i.id, i.label, sentences(i.content, SENTENCES), tree.parents) for i, tree in trees],
    )
