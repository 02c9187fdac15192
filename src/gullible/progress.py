"""Progress on standard error. Silent unless switched on, as the command line does."""

import re
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_shown = False


def show_progress(on: bool = True) -> None:
    """Print progress bars and notes to standard error."""
    global _shown
    _shown = on


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey rather than show."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def note(message: str) -> None:
    if _shown:
        tqdm.write(printable(message), file=sys.stderr)


def track(steps: Iterable[T], what: str, total: int | None = None) -> Iterator[T]:
    """Yield the steps, with a bar on a terminal once the work has taken a second."""
    hidden = None if _shown else True
    yield from tqdm(steps, desc=printable(what), total=total, disable=hidden, leave=False, delay=1)
