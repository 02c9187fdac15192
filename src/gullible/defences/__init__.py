"""A defence wraps or retrains a detector, and gives a detector."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

from gullible.errors import GullibleError
from gullible.plugins import plugins

# Filters by name, imported on use. Each judges one comment at a time.
FILTERS = {
    "spelling": "gullible.defences.spelling:Spelling",
    "coherency": "gullible.defences.coherency:Coherency",
    "generated": "gullible.defences.generated:Generated",
}
FILTERS |= plugins("defences", [*FILTERS, "adversarial", "stack", "certify", "normalise"])
DEFENCES = ("adversarial", "stack", *FILTERS, "certify", "normalise")  # from the inside out


def choose_defences(names: Sequence[str]) -> list[str]:
    if not names or set(names) - set(DEFENCES):
        raise GullibleError(f"--with takes some of: {', '.join(DEFENCES)}.")
    if {"stack", "certify"} <= set(names):
        raise GullibleError("--with takes stack or certify, which are two ways to one certificate.")
    return [name for name in DEFENCES if name in names]


def filter_class(name: str) -> Any:
    if name not in FILTERS:
        raise GullibleError(f"The defence {name!r} comes from a plug-in that is not installed.")
    return resolve_name(FILTERS[name])
