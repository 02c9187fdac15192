"""Remembering, within bounds, results that are computed in batches."""

from collections.abc import Callable, Hashable, Iterable, Sequence


class Memo[Key: Hashable, Value]:
    """A memo table with a size limit. An attack presents one thread many times, with small changes."""

    def __init__(self, most: int = 200_000) -> None:
        self._most = most
        self._known: dict[Key, Value] = {}

    def values(
        self, keys: Sequence[Key], compute: Callable[[list[Key]], Iterable[Value]]
    ) -> list[Value]:
        known = self._known
        if new := [key for key in dict.fromkeys(keys) if key not in known]:
            known.update(zip(new, compute(new), strict=True))
        if len(known) > self._most:
            self._known = {key: known[key] for key in keys[: self._most // 2]}
        return [known[key] for key in keys]

    def forget(self, keys: Iterable[Key]) -> None:
        for key in keys:
            self._known.pop(key, None)
