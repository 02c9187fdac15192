"""Which of an item's metadata leaves the machine: only the fields that `--send-extra` names."""

import math
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from gullible.corpus.item import Item
from gullible.progress import note


def _as_json(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value.isoformat() if isinstance(value, date) else value


class SharedFields:
    """A named field that an item or a reply lacks is None. `time` and `parent` are a reply's own."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names, self._checked = tuple(names), False

    def _chosen(self, extra: Mapping[str, Any]) -> dict[str, Any]:
        return {name: _as_json(extra.get(name)) for name in self.names}

    def extra(self, item: Item) -> dict[str, Any]:
        return self._chosen(item.extra)

    def replies(self, item: Item) -> list[dict[str, Any]]:
        own = [name for name in ("time", "parent") if name in self.names]
        return [
            {"text": reply.text, "extra": self._chosen(reply.extra)}
            | {name: _as_json(getattr(reply, name)) for name in own}
            for reply in item.replies
        ]

    def note_absent(self, items: Sequence[Item]) -> None:
        """Once: a misspelt name would otherwise be sent as null, unseen."""
        if self.names and not self._checked:
            self._checked = True
            holders: list[Any] = [*items, *(reply for item in items for reply in item.described)]
            present = {"time", "parent"}.union(*(holder.extra for holder in holders))
            if absent := [name for name in self.names if name not in present]:
                note(f"None of the first {len(items)} items has the field {', '.join(absent)}.")
