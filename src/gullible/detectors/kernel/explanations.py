"""What weighed most in a score."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def strongest(texts: Sequence[str], weights: np.ndarray, count: int = 5) -> list[dict[str, Any]]:
    order = np.argsort(-np.abs(weights), kind="stable")[:count]
    return [{"text": texts[n], "weight": round(float(weights[n]), 4)} for n in order if weights[n]]
