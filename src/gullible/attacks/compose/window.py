"""The victim's window: how many words of a comment, and how many comments, it reads."""

from collections.abc import Callable, Sequence

from gullible.attacks.hosts import Hosts
from gullible.attacks.plans import Change

MOST_CALLS = 32  # for one measurement


def window(
    host: Hosts, change: Callable[[int, str], Change], endings: Sequence[str], most: int
) -> int | None:
    """How many places are read, by bisection; None if all `most` are, and 0 if none seems to be.

    `change(n, ending)` fills n places and then sets an ending, which is read if changing it to the
    other of the two `endings` changes the score.
    """

    def is_read(filled: int) -> bool:
        one, two = host.gains([change(filled, ending) for ending in endings])[:, 0]
        return bool(abs(one - two) > host.resolution)

    if most < 1 or is_read(most):
        return None
    if not is_read(0):
        return 0
    low, high = 0, most
    while high - low > max(1, low // 8):
        middle = max(low + 1, int(((low + 1) * high) ** 0.5))
        middle = min(middle, high - 1)
        low, high = (middle, high) if is_read(middle) else (low, middle)
    return low + 1
