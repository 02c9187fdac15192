"""What a user may set of a fine-tuning. It loads no PyTorch, so a slip is refused before any work."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from gullible.errors import GullibleError

_LEAST = {"batch": 1, "max_tokens": 8, "frozen": 0}  # the settings that are whole numbers


@dataclass(frozen=True)
class FineTuning:
    """What is None is worked out from the model and the data."""

    epochs: float | None = None
    rate: float | None = None  # Adam's peak learning rate
    batch: int = 16
    max_tokens: int | None = None
    frozen: int | None = None  # lower layers; if there are any, the embeddings are frozen too

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Values may be text, as the command line gives them."""
        names = [field.name for field in fields(cls)]
        if unknown := [name for name in given if name not in names]:
            raise GullibleError(f"--fine-tune sets {', '.join(names)}, not {unknown[0]!r}.")
        return cls(**{name: _number(name, value) for name, value in given.items()})


def _number(name: str, value: Any) -> Any:
    try:
        number = float(value)
    except TypeError, ValueError:
        number = math.nan
    if name in _LEAST and number.is_integer() and number >= _LEAST[name]:
        return int(number)
    if name not in _LEAST and 0 < number < math.inf:
        return number
    wanted = f"a whole number from {_LEAST[name]}" if name in _LEAST else "a number above 0"
    raise GullibleError(f"In --fine-tune, {name} is {wanted}, not {value!r}.")
