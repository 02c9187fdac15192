"""Cutting work into batches."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np


def batches[Sliceable: Sequence[Any] | np.ndarray](things: Sliceable, size: int) -> list[Sliceable]:
    """Consecutive slices, so that those of an array are arrays."""
    return [cast(Sliceable, things[start : start + size]) for start in range(0, len(things), size)]
