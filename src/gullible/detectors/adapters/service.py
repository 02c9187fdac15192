"""The user's own scoring service as a detector. `docs/models.md` gives the protocol."""

import time
from collections import deque
from collections.abc import Sequence
from typing import Any

from gullible.corpus.item import Item
from gullible.detectors.adapters.endpoint import Endpoint
from gullible.detectors.adapters.event_loop import run_workers
from gullible.detectors.adapters.fields import SharedFields
from gullible.errors import ItemError, ModelError

MAX_RATE, CONCURRENCY = 10.0, 4
_BATCH = 64


class Service:
    """A time-out cuts the batch to a quarter, and quick answers let it grow again."""

    def __init__(self, endpoint: Endpoint, shared: SharedFields) -> None:
        self.endpoint, self.shared, self._batch = endpoint, shared, _BATCH

    def __call__(self, items: Sequence[Item]) -> list[Any]:
        self.shared.note_absent(items)
        waiting, answers = deque(range(len(items))), dict[int, Any]()

        async def work() -> None:
            while waiting:
                rows = [waiting.popleft() for _ in range(min(self._batch, len(waiting)))]
                started = time.monotonic()
                try:
                    answers.update(
                        zip(rows, await self._ask([items[r] for r in rows]), strict=True)
                    )
                except TimeoutError:
                    self._batch = min(self._batch, max(1, len(rows) // 4))
                    waiting.extendleft(reversed(rows))
                else:
                    if time.monotonic() - started < self.endpoint.timeout / 4:
                        self._batch = min(_BATCH, max(self._batch, len(rows) + 1))

        run_workers(work, self.endpoint.pacer.concurrency)
        return [answers[row] for row in range(len(items))]

    def _row(self, item: Item) -> dict[str, Any]:
        row = {"id": item.id, "title": item.title, "text": item.text, "comments": item.comments}
        if not self.shared.names:
            return row
        return row | {"extra": self.shared.extra(item), "replies": self.shared.replies(item)}

    async def _ask(self, items: list[Item]) -> list[Any]:
        body = {"items": [self._row(item) for item in items]}
        try:
            reply = await self.endpoint.post(body, retry_timeouts=len(items) == 1)
        except ItemError as error:
            raise ItemError(f"On item {items[0].id!r}, the model raised {error}") from None
        scores = reply.get("scores") if isinstance(reply, dict) else None
        if not isinstance(scores, list) or len(scores) != len(items):
            raise ModelError(
                f'{self.endpoint.name} must answer {{"scores": [...]}}: a list, with a number for each of the {len(items)} items.'
            )
        return [self._checked(score, item) for score, item in zip(scores, items, strict=True)]

    def _checked(self, score: Any, item: Item) -> Any:
        """An error that stands in a score's place may echo the request, and so a secret."""
        if isinstance(score, str | list | dict) and self.endpoint.is_secret(str(score)):
            said = self.endpoint.quoted(str(score))
            return ItemError(f"On item {item.id!r}, the model gave no score: {said}")
        return score
