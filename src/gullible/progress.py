"""Progress on standard error. Silent unless switched on, as the command line does."""

import sys
from collections.abc import Iterable, Iterator

from tqdm import tqdm

from gullible.printable import printable

_shown = False


def show_progress(on: bool = True) -> None:
    """Print progress bars and notes to standard error."""
    global _shown
    _shown = on


def note(message: str) -> None:
    if _shown:
        tqdm.write(printable(message), file=sys.stderr)


def track[T](steps: Iterable[T], what: str, total: int | None = None) -> Iterator[T]:
    """Yield the steps, with a bar on a terminal once the work has taken a second."""
    hidden = None if _shown else True
    yield from tqdm(steps, desc=printable(what), total=total, disable=hidden, leave=False, delay=1)
