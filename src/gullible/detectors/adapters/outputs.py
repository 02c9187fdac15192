"""What a user's model returned, checked and turned into scores: probabilities, or labels."""

import numbers
import re
from collections.abc import Mapping, Sequence
from collections.abc import Set as AbstractSet
from enum import Enum
from typing import Any

import numpy as np

from gullible.corpus.item import Item
from gullible.corpus.rows.classes import label_key
from gullible.detectors.adapters.classes import Labels
from gullible.detectors.adapters.quoting import message_of, quoted
from gullible.detectors.scoring import FailedAnswers
from gullible.errors import ItemError, ModelError

_EXPECTED = "Expected a probability between 0 and 1, P(fake), or a label, for each item."
_ABSTENTIONS = {"unsure", "uncertain", "unknown", "abstain", "error", "none", "null", "nan"}
_NUMBER = re.compile(r"-?\d*\.?\d+([eE][-+]?\d+)?")
_LONGEST_LABEL = 3  # in words; anything longer is a sentence, such as a refusal


def _number_score(value: Any, labels: Labels) -> float:
    """A probability; or a class, where the user names a number as the fake label."""
    number = float(value)
    if not labels.are_numbers or np.isnan(number):
        return number
    if number.is_integer():
        return labels.score(str(int(number))) or 0.0
    if "1" not in labels.fake:  # it is most likely P(class 1), and so P(real)
        raise ModelError(
            f"The model returned {number:.4g}, and --model-fake-label names a class. "
            "Return classes; or return P(fake), and leave that option out."
        )
    return number


def _text_score(text: str, labels: Labels) -> float:
    if (score := labels.score(text)) is not None:
        return score
    if _NUMBER.fullmatch(text.strip()):  # as some services write one
        return _number_score(text, labels)
    words = list(map(label_key, text.split()))
    is_label = 0 < len(words) <= _LONGEST_LABEL and not _ABSTENTIONS.intersection(words)
    return 0.0 if labels.real_is_open and is_label else np.nan


def _score(value: Any, labels: Labels) -> float:
    """NaN for an answer that is no verdict."""
    if isinstance(value, float):  # the usual case, so it comes first
        return _number_score(value, labels)
    if isinstance(value, Enum):
        named = labels.score(value.name)
        return _score(value.value, labels) if named is None else named
    if value is None or isinstance(value, BaseException) or type(value).__name__ == "NAType":
        return np.nan
    if isinstance(value, str):
        return _text_score(value, labels)
    named = labels.score(str(value)) if isinstance(value, numbers.Integral | np.bool_) else None
    return _number_score(value, labels) if named is None else named


def _no_verdict(value: Any, item: Item) -> str:
    if isinstance(value, ItemError):
        return str(value)
    if isinstance(value, BaseException):  # as `asyncio.gather` can return
        return f"The model raised {type(value).__name__} on item {item.id!r}: {message_of(value)}"
    if isinstance(value, str):
        return (
            f"The model returned {quoted(value)[:60]!r} for item {item.id!r}, which is no verdict. "
            "If it is a label, name the fake one with --model-fake-label NAME."
        )
    return (
        f"The model returned {None if value is None else 'NaN'} for item {item.id!r}. {_EXPECTED}"
    )


def checked(output: Any, items: Sequence[Item], labels: Labels) -> np.ndarray:
    try:
        if isinstance(output, str | bytes | Mapping | AbstractSet):
            raise TypeError
        values = output.detach().cpu().tolist() if hasattr(output, "detach") else output
        values = values.tolist() if np.ma.isMaskedArray(values) else values  # masked: None
        answers = np.asarray(values if hasattr(values, "shape") else list(values), object)
        scores = np.array([_score(value, labels) for value in answers.flat], float)
    except TypeError, ValueError, OverflowError:
        raise ModelError(f"The model returned {quoted(repr(output))[:60]}. {_EXPECTED}") from None
    if answers.shape not in ((len(items),), (len(items), 1)):
        hint = " Return only the fake class's column, or the labels." if answers.ndim == 2 else ""
        raise ModelError(
            f"The model returned shape {answers.shape} for {len(items)} items. {_EXPECTED}{hint}"
        )
    if len(wrong := np.flatnonzero((scores < -1e-6) | (scores > 1 + 1e-6)).tolist()):
        raise ModelError(
            f"The model returned {scores[wrong[0]]:.4g} for item {items[wrong[0]].id!r}. {_EXPECTED} "
            "If these are logits, apply a sigmoid."
        )
    scores = scores.clip(0, 1)
    if failed := np.flatnonzero(np.isnan(scores)).tolist():  # as a mean over no words is
        raise FailedAnswers(scores, {n: _no_verdict(answers.flat[n], items[n]) for n in failed})
    return scores
