"""From a model's own classes to one score, whose verdict is the one that the model itself gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gullible.corpus.rows.classes import FAKE_WORDS, REAL_WORDS, label_key
from gullible.errors import GullibleError

_OPPOSITES = {"yes": "no", "true": "false", "1": "0"}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
_BAND = 0.01


def _keys(names: str) -> frozenset[str]:
    return frozenset(label_key(name) for name in names.split(",") if name.strip())


@dataclass(frozen=True)
class Labels:
    """The labels that a model may answer with, by `label_key`."""

    fake: frozenset[str]
    real: frozenset[str]
    real_is_open: bool  # the user named only the fake ones, so there may be other real ones

    @classmethod
    def of(cls, given: str | None) -> Self:
        """From `--model-fake-label`: the fake labels and, after a slash, the real ones."""
        first, _, second = (given or "").partition("/")
        fake, real = _keys(first) or frozenset(FAKE_WORDS), _keys(second)
        if fake & real:
            raise GullibleError(f"The label {min(fake & real)} cannot be both fake and real.")
        opposites = {_OPPOSITES[key] for key in fake & _OPPOSITES.keys()}
        usual = frozenset(opposites or REAL_WORDS) - fake
        return cls(fake, real or usual, bool(given and not real and not opposites))

    @cached_property
    def are_numbers(self) -> bool:
        """Whether a number is named as fake, as 0 or -1 may be."""
        return any(key.lstrip("-").isdigit() for key in self.fake)

    def score(self, label: str) -> float | None:
        key = label_key(label)
        return 1.0 if key in self.fake else 0.0 if key in self.real else None


def fake_classes(names: Sequence[str], given: str | None) -> np.ndarray:
    """A mask of a model's classes. They are found by name: their place is never a guide."""
    keys = [label_key(name) for name in names]
    wanted = {label_key(given)} if given and label_key(given) in keys else Labels.of(given).fake
    mask = np.array([key in wanted for key in keys])
    if not mask.any() or (len(keys) > 1 and mask.all()) or (given and not wanted <= set(keys)):
        raise GullibleError(
            f"The model's classes are {', '.join(names)}. Say which is fake with --model-fake-label NAME; "
            "join several with commas."
        )
    return mask


def agreeing(scores: np.ndarray, says_fake: np.ndarray, threshold: float) -> np.ndarray:
    """The scores, with any that contradict the model's own verdict moved just across the threshold.

    Those keep their order, so that an attack can still climb them. A tie moves by a rounding error.
    """
    above = threshold + _BAND * (1 - threshold) * scores
    below = threshold - _BAND * threshold * (1 - scores)
    tied = np.where(says_fake, threshold, np.nextafter(threshold, 0))
    moved = np.where(abs(scores - threshold) < 1e-7, tied, np.where(says_fake, above, below))
    return np.where((scores >= threshold) == says_fake, scores, moved)
