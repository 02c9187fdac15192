"""JSON over HTTP, for a scoring service and a chat model alike: credentials, deadlines and retries."""

import asyncio
import base64
import json
import os
import re
from collections import Counter
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote, quote_plus

import httpx

from gullible.detectors.adapters.pacing import Pacer
from gullible.detectors.adapters.quoting import quoted
from gullible.errors import GullibleError, IncompleteError, ItemError, ModelError
from gullible.storage.files import to_json

TOKEN_VARIABLE = "GULLIBLE_TOKEN"
_ATTEMPTS = 4
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 120.0
_LONGEST_REPLY = 2**26
_TRANSIENT = (408, 429, 502, 503, 504)
_ITEM_FAULTS = (400, 413, 422, 500)


def _retry_after(headers: httpx.Headers) -> float | None:
    value = headers.get("Retry-After", "")
    try:
        return (
            float(value)
            if value.replace(".", "", 1).isdigit()
            else (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
        )
    except TypeError, ValueError, OverflowError:
        return None


def _proxy_variables() -> str:
    names = (name for name, value in os.environ.items() if value)
    return ", ".join(sorted(n for n in names if re.fullmatch("(?i)(https?|all|no)_proxy", n)))


def _parsed(content: bytes) -> Any:
    try:
        return json.loads(content)
    except ValueError, RecursionError:
        return None


def _explanation(content: bytes) -> str:
    """The message in an error's body, where OpenAI, FastAPI and their like put it; or else all of it."""
    found = _parsed(content) or content.decode(errors="replace")
    while isinstance(found, dict) and (
        keys := [key for key in ("error", "message", "detail") if found.get(key)]
    ):
        found = found[keys[-1]]
    return found if isinstance(found, str) else json.dumps(found, ensure_ascii=False)


class Endpoint:
    """Its `name`, and every message, leave out the token and the URL's credentials and query."""

    def __init__(self, url: str, pacer: Pacer, timeout: float, path: str = "") -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            address = httpx.URL()
        reachable = address.host and 0 <= (address.port or 0) < 2**16
        if address.scheme not in ("http", "https") or not reachable:
            raise GullibleError(
                "The model's URL is not valid. It starts with http:// or https://, and has any "
                "special character in its password percent-encoded."
            )
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not (token.isascii() and token.isprintable()):
            raise GullibleError(f"{TOKEN_VARIABLE} holds characters that a header cannot carry.")
        if token and address.userinfo:
            raise GullibleError(
                f"Credentials are given twice, in {TOKEN_VARIABLE} and in the model's URL, and a "
                "request can carry only one. Remove the other."
            )
        self.name = str(address.copy_with(userinfo=b"", query=None, fragment=None))
        if path and not address.path.rstrip("/").endswith(path):
            address = address.copy_with(path=address.path.rstrip("/") + path)
        self.url, self.pacer, self.timeout = address, pacer, timeout
        self.usage = Counter[str]()
        self._secrets = _secrets(address, token)
        try:
            self._client = httpx.AsyncClient(
                headers={"Content-Type": "application/json"}
                | ({"Authorization": f"Bearer {token}"} if token else {}),
                timeout=None,  # httpx times each read; `post` times the whole request
                limits=httpx.Limits(max_connections=None),
            )
        except (ImportError, ValueError, httpx.InvalidURL) as error:
            raise GullibleError(
                f"The proxy settings in {_proxy_variables()} cannot be used. Give an http:// proxy"
                + (', or run: pip install "httpx[socks]"' if type(error) is ImportError else ".")
            ) from None
        except OSError as error:
            raise GullibleError(f"SSL_CERT_FILE or SSL_CERT_DIR cannot be read: {error}") from None

    def __reduce__(self) -> Any:
        raise GullibleError(
            "A service is called from one process, so that its rate cap holds. Drop --jobs and --scheduler."
        )

    def is_secret(self, text: str) -> bool:
        """Whether it holds a secret, of a length that a label or a number would not hold by chance."""
        return any(secret in text for secret in self._secrets if len(secret) > 5)

    def quoted(self, text: str) -> str:
        """What the server said, short and with no secret in it."""
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return quoted(text)

    async def post(self, body: dict[str, Any], retry_timeouts: bool = True) -> Any:
        """The reply's JSON, or None if it is none. An `ItemError` says that the body is at fault."""
        content, failures, answered = to_json(body).encode(), 0, self.pacer.answered
        while True:
            status, asked = 0, None
            async with self.pacer.turn() as turn:
                self.usage["requests"] += 1
                try:
                    async with asyncio.timeout(self.timeout):
                        status, asked, reply = await self._exchange(content)
                    failure = f"HTTP {status}"
                except TimeoutError:
                    failure = f"no whole reply in {self.timeout:g} s; see --timeout"
                    if not retry_timeouts:
                        self.pacer.overloaded(turn)
                        raise
                except httpx.HTTPError as error:
                    failure = self.quoted(f"{type(error).__name__} {error}")
                    failure += f"; proxies are set by {n}" if (n := _proxy_variables()) else ""
                # A 500 may be a hiccup or the item's own doing: it gets one more try.
                if status and status not in _TRANSIENT and (status != 500 or failures):
                    self.pacer.answered_in(turn, self.timeout / 3)
                    return self._result(status, reply)
                if status != 500:
                    self.pacer.overloaded(turn)
            if status in (429, 503) and self.pacer.answered > answered:
                failures = 0  # the server is busy, not down: it has answered others since
            wait = _FIRST_WAIT * 2**failures * (status != 500) if asked is None else asked
            failures, answered = failures + 1, self.pacer.answered
            if failures == _ATTEMPTS or wait > _LONGEST_WAIT:
                failure += f", asking for a wait of {wait:.0f} s" if wait > _LONGEST_WAIT else ""
                failure += self._said(reply) if status else ""
                raise IncompleteError(
                    f"{self.name} is not answering ({failure}). The same command resumes the run."
                )
            if status == 429 or asked is not None:
                self.pacer.pause(wait)
            await asyncio.sleep(wait)

    async def _exchange(self, content: bytes) -> tuple[int, float | None, bytes]:
        """The status, the wait that it asks for, and the body."""
        reply = bytearray()
        async with self._client.stream("POST", self.url, content=content) as response:
            async for chunk in response.aiter_bytes():
                reply += chunk
                if len(reply) > _LONGEST_REPLY:
                    raise ModelError(f"{self.name} sent more than {_LONGEST_REPLY >> 20} MB.")
        return response.status_code, _retry_after(response.headers), bytes(reply)

    def _said(self, reply: bytes) -> str:
        return f", saying: {said}" if (said := self.quoted(_explanation(reply))) else ""

    def _result(self, status: int, reply: bytes) -> Any:
        if 200 <= status < 300:
            return _parsed(reply)
        if status in _ITEM_FAULTS:
            raise ItemError(f"HTTP {status}{self._said(reply) if status < 500 else ''}")
        hint = f" Check {TOKEN_VARIABLE}." if status in (401, 403) else ""
        hint = f" Check the proxy in {_proxy_variables()}." if status == 407 else hint
        if status == 404:
            hint = f" The path asked for was {self.url.path}. A language model is given as chat:URL, which usually ends in /v1."
        said = self._said(reply).replace(", saying", " It said", 1) if 400 <= status < 500 else ""
        raise ModelError(f"{self.name} answered HTTP {status}.{hint}{said}")


def _secrets(address: httpx.URL, token: str) -> list[str]:
    """Each secret as a server might echo it, longest first."""
    found = [token, address.password, address.username, address.query.decode()]
    found += [value for _, value in address.params.multi_items() if len(value) > 3]
    if address.userinfo:
        found.append(base64.b64encode(f"{address.username}:{address.password}".encode()).decode())
    forms = {
        form
        for secret in filter(None, found)
        for form in (secret, quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1])
    }
    return sorted(forms, key=len, reverse=True)
