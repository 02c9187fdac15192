"""What a user's model returned, checked and turned into scores: probabilities, or labels."""

import numbers
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gullible.corpus.item import Item
from gullible.corpus.rows.classes import label_key
from gullible.detectors.adapters.classes import Labels
from gullible.detectors.scoring import FailedAnswers
from gullible.errors import ItemError, ModelError

_EXPECTED = "Expected a probability between 0 and 1, P(fake), or a label, for each item."
_ABSTENTIONS = {"", "unsure", "uncertain", "unknown", "abstain", "error", "none", "null", "nan"}
_NUMBER = re.compile(r"\d*\.?\d+([eE][-+]?\d+)?")
_LONGEST_LABEL = 3  # in words; anything longer is a sentence, such as a refusal


def _score(value: Any, labels: Labels) -> float:
    """NaN for an answer that is no verdict."""
    if value is None or isinstance(value, Exception):
        return np.nan
    if isinstance(value, numbers.Integral | np.bool_):
        named = labels.score(str(value))  # where the user says that 0 is fake, 1 is real
        named = labels.score(str(int(value))) if named is None else named
        if named is None and any(key.isdigit() for key in labels.fake):
            return 0.0
        return float(value) if named is None else named
    if not isinstance(value, str):
        return float(value)
    if (score := labels.score(value)) is not None:
        return score
    if _NUMBER.fullmatch(value):  # as some services write one
        return _score(int(value), labels) if value.isdecimal() else float(value)
    is_label = len(value.split()) <= _LONGEST_LABEL and label_key(value) not in _ABSTENTIONS
    return 0.0 if labels.real_is_open and is_label else np.nan


def _no_verdict(value: Any, item: Item) -> str:
    if isinstance(value, ItemError):
        return str(value)
    if isinstance(value, Exception):  # as `asyncio.gather` can return
        return f"The model raised {type(value).__name__} on item {item.id!r}: {value}"
    if isinstance(value, str):
        return (
            f"The model returned {value[:60]!r} for item {item.id!r}, which is no verdict. If it is a "
            "label, name the fake one with --model-fake-label NAME."
        )
    return (
        f"The model returned {None if value is None else 'NaN'} for item {item.id!r}. {_EXPECTED}"
    )


def checked(output: Any, items: Sequence[Item], labels: Labels) -> np.ndarray:
    try:
        if isinstance(output, str | bytes | Mapping):
            raise TypeError
        values = output.detach().cpu().tolist() if hasattr(output, "detach") else output
        answers = np.asarray(values if hasattr(values, "shape") else list(values), object)
        scores = np.array([_score(value, labels) for value in answers.flat], float)
    except (TypeError, ValueError):
        raise ModelError(f"The model returned {repr(output)[:60]}. {_EXPECTED}") from None
    if answers.shape not in ((len(items),), (len(items), 1)):
        hint = " Return only the fake class's column, or the labels." if answers.ndim == 2 else ""
        raise ModelError(
            f"The model returned shape {answers.shape} for {len(items)} items. {_EXPECTED}{hint}"
        )
    if len(wrong := np.flatnonzero((scores < -1e-6) | (scores > 1 + 1e-6))):
        raise ModelError(
            f"The model returned {scores[wrong[0]]:.4g} for item {items[wrong[0]].id!r}. {_EXPECTED} "
            "If these are logits, apply a sigmoid."
        )
    scores = scores.clip(0, 1)
    if failed := np.flatnonzero(np.isnan(scores)).tolist():  # as a mean over no words is
        raise FailedAnswers(scores, {n: _no_verdict(answers.flat[n], items[n]) for n in failed})
    return scores
