"""The user's own scoring service as a detector. `docs/models.md` gives the protocol."""

import os
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from gullible.batches import batches
from gullible.corpus.item import Item
from gullible.errors import GullibleError, IncompleteError, ItemError, ModelError

TOKEN_VARIABLE = "GULLIBLE_TOKEN"
_BATCH = 64
_ATTEMPTS = 4
_LONGEST_WAIT = 120.0
_PASSING = (408, 429, 502, 503, 504)
_ABOUT_THE_ITEMS = (400, 413, 422, 500)


def _retry_after(response: httpx.Response, otherwise: float) -> float:
    value = response.headers.get("Retry-After", "")
    try:
        return (
            float(value)
            if value.replace(".", "", 1).isdigit()
            else (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
        )
    except (TypeError, ValueError):
        return otherwise


class Service:
    """Messages name the service without its credentials or query, and never quote its replies."""

    def __init__(self, url: str, max_rate: float, timeout: float) -> None:
        try:
            self.name = str(httpx.URL(url).copy_with(userinfo=b"", query=None, fragment=None))
        except httpx.InvalidURL:
            raise GullibleError("The model's URL is not valid.") from None
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not (token.isascii() and token.isprintable()):
            raise GullibleError(f"{TOKEN_VARIABLE} holds characters that a header cannot carry.")
        self.url, self.max_rate, self.timeout = url, max_rate, timeout
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {token}"} if token else {}, timeout=timeout
        )
        self._next_request = 0.0

    def __reduce__(self) -> Any:
        raise GullibleError(
            "A service is called from one process, so that its rate cap holds. Drop --jobs and --scheduler."
        )

    def __call__(self, items: Sequence[Item]) -> list[float]:
        return [p for batch in batches(items, _BATCH) for p in self._score(batch)]

    def _score(self, items: Sequence[Item]) -> list[float]:
        rows = [
            {"id": i.id, "title": i.title, "text": i.text, "comments": list(i.comments)}
            for i in items
        ]
        response = self._post({"items": rows})
        if response.status_code in _ABOUT_THE_ITEMS:
            raise ItemError(
                f"The model raised HTTP {response.status_code} on item {items[0].id!r}."
            )
        if not response.is_success:
            hint = f" Check {TOKEN_VARIABLE}." if response.status_code in (401, 403) else ""
            raise ModelError(f"{self.name} answered HTTP {response.status_code}.{hint}")
        try:
            scores = [float(score) for score in response.json()["scores"]]
        except (ValueError, KeyError, TypeError):
            scores = []
        if len(scores) != len(items):
            raise ModelError(
                f'{self.name} must answer {{"scores": [...]}} with a number for each of the {len(items)} items.'
            )
        return scores

    def _post(self, body: dict[str, Any]) -> httpx.Response:
        for attempt in range(_ATTEMPTS):
            time.sleep(max(0.0, self._next_request - time.monotonic()))
            started, wait = time.monotonic(), 0.5 * 2**attempt
            self._next_request = started + 1 / self.max_rate
            try:
                response = self._client.post(self.url, json=body)
            except httpx.HTTPError as error:
                failure = type(error).__name__
            else:
                # A 500 may be a hiccup or the item's own doing: it gets one more try.
                if response.status_code not in _PASSING and (
                    response.status_code != 500 or attempt
                ):
                    return response
                failure, wait = (
                    f"HTTP {response.status_code}",
                    _retry_after(response, wait * (response.status_code != 500)),
                )
            if wait > _LONGEST_WAIT:
                failure += f", asking for a wait of {wait:.0f} s"
                break
            self._next_request = max(self._next_request, time.monotonic() + wait)
        raise IncompleteError(
            f"{self.name} is not answering ({failure}). The same command resumes the run."
        )
