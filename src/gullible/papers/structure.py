"""HDSF's trees: their properties by class, and the trees of chosen articles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np
from scipy.special import stdtr
from scipy.stats import mannwhitneyu

from gullible.corpus.duplicates import Seen
from gullible.corpus.item import LABELS, Item, is_fake
from gullible.detectors.fitting import fit_model
from gullible.detectors.model import Model
from gullible.detectors.neural.trees import PROPERTIES
from gullible.detectors.protocol import Training
from gullible.errors import GullibleError
from gullible.progress import note
from gullible.studies.data_summary import DataSummary
from gullible.text.sentences import sentences
lazy from gullible.detectors.neural.hdsf import AS_PUBLISHED, SENTENCES, Hdsf

_SIGNIFICANT = 0.05
_TRAININGS = 3
_FROM_DATA = {"tokens", "word_width"}  # what a network's config holds beside its settings


@dataclass(frozen=True)
class Difference:
    """Fake less real, among articles with the same number of sentences."""

    value: float
    p_value: float  # two-sided


@dataclass(frozen=True)
class Contrast:
    fake: float
    real: float
    p_value: float  # Mann-Whitney, two-sided
    by_training: Sequence[Difference] = ()  # the given model's first
    repeats: bool | None = None  # significant with one sign in every training; None after only one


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


def at_equal_length(values: np.ndarray, fake: np.ndarray, lengths: np.ndarray) -> Difference:
    """Least squares with a fixed effect for each length, since every property grows with it.

    The standard error is White's, because long articles also vary more.
    """
    groups = np.unique(lengths, return_inverse=True)[1]
    sizes = np.bincount(groups)
    x, y = (own - (np.bincount(groups, own) / sizes)[groups] for own in (fake, values))
    freedom = len(x) - len(sizes) - 1
    if freedom < 1 or not x.any() or np.allclose(y, 0):
        return Difference(0.0, 1.0)
    slope = x @ y / (x @ x)
    error = np.linalg.norm(x * (y - slope * x)) / (x @ x) * np.sqrt(len(x) / freedom)
    return Difference(float(slope), float(2 * stdtr(freedom, -abs(slope) / max(error, 1e-12))))


def repeats(found: Sequence[Difference]) -> bool | None:
    if len(found) < 2:
        return None
    one_sign = len({each.value > 0 for each in found}) == 1
    return one_sign and all(each.p_value < _SIGNIFICANT for each in found)


def _contrast(
    values: np.ndarray, fake: np.ndarray, by_training: Sequence[Difference] = ()
) -> Contrast:
    p_value = np.nan_to_num(mannwhitneyu(values[fake], values[~fake]).pvalue, nan=1)
    means = float(values[fake].mean()), float(values[~fake].mean())
    return Contrast(*means, float(p_value), by_training, repeats(by_training))


def _retrained(
    model: Model, corpus: Sequence[Item], count: int | None, vectors: Path | None
) -> list[Hdsf]:
    """The model's recipe under further seeds, on those items of the corpus that it was fitted on."""
    seen = (model.seen or Seen()).fingerprints
    train = [item for item in corpus if item.label and item.fingerprint in seen]
    if count is None:
        count = _TRAININGS if {item.label for item in train} == set(LABELS) else 1
    if count > 1 and not train:
        raise GullibleError(
            "--seeds trains the model again, so the data must hold its train items."
        )
    if count == 1:
        return []
    config, recipe = cast(Hdsf, model.detector).config, model.recipe
    # The network's own settings, since defaults change. Those that it lacks were as published.
    settings = AS_PUBLISHED | {name: config[name] for name in config.keys() - _FROM_DATA}
    training = Training(train, recipe["seed"], recipe["encoder"], vectors, settings)
    width = Hdsf.untrained(training).config["word_width"]
    if width != config["word_width"]:
        raise GullibleError(
            f"The model's word vectors have {config['word_width']} dimensions, and those of {vectors or 'the encoder'} have {width}. "
            "Give the --word-vectors that it was trained with, or --seeds 1 to train it no more."
        )
    if not vectors:
        note(
            "Training again from the encoder's vectors. If the model began from a file, give its --word-vectors."
        )
    return [
        cast(Hdsf, fit_model("hdsf", replace(training, seed=training.seed + n)).detector)
        for n in range(1, count)
    ]


def study_structure(
    model: Model,
    corpus: Sequence[Item],
    test: Sequence[Item],
    chosen: Sequence[Item],
    trainings: int | None,
    word_vectors: Path | None,
    about: DataSummary,
) -> Structure:
    network = model.detector
    if not isinstance(network, Hdsf) or not network.structured:
        raise GullibleError("Trees come from a model trained with --detector hdsf.")
    items = [item for item in test if len(sentences(item.content, SENTENCES)) > 1]
    if {item.label for item in items} != set(LABELS):
        raise GullibleError(
            "Comparing trees needs test articles of both classes with two sentences or more."
        )
    networks = [network, *_retrained(model, corpus, trainings, word_vectors)]
    forests = [each.trees(items) for each in networks]
    fake, lengths = is_fake(items), np.array([len(tree.parents) for tree in forests[0]])
    measured = [[tree.properties() for tree in forest] for forest in forests]
    contrasts = {}
    for name in PROPERTIES:
        values = np.array([[tree[name] for tree in forest] for forest in measured], float)
        by_training = [at_equal_length(own, fake, lengths) for own in values]
        contrasts[name] = _contrast(values[0], fake, by_training)
    trees = zip(chosen, network.trees(chosen), strict=True)
    return Structure(
        about,
        contrasts | {"sentences": _contrast(lengths, fake)},
        [Drawn(i.id, i.label, sentences(i.content, SENTENCES), tree.parents) for i, tree in trees],
    )
