"""The ASGI application: who may ask, how much, and what is answered."""

import asyncio
import hmac
import ipaddress
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from gullible.detectors.model import Model
from gullible.detectors.protocol import Certifying
from gullible.errors import GullibleError, IncompleteError
from gullible.hardware import using_device
from gullible.printable import printable
from gullible.progress import note
from gullible.serving.requests import read_items
from gullible.storage.files import to_json
from gullible.studies.predict import score_rows

MOST_BYTES = 16 * 2**20
_BODY_SECONDS = 30


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _json(content: dict[str, Any], status: int = 200, headers: Any = None) -> Response:
    return Response(to_json(content), status, headers, "application/json")


def _refusal(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return _json({"error": error.detail}, error.status_code, error.headers)


async def _body(request: Request) -> bytes:
    body, too_large = bytearray(), HTTPException(413, f"The limit is {MOST_BYTES:,} bytes.")
    if int(request.headers.get("content-length", 0)) > MOST_BYTES:
        raise too_large
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MOST_BYTES:
                    raise too_large
    except TimeoutError, ClientDisconnect:
        raise HTTPException(408, f"The body did not arrive in {_BODY_SECONDS} seconds.") from None
    return bytes(body)


def application(model: Model, token: str, totals: Counter[str]) -> Starlette:
    """One thread calls the model, which therefore need not be thread-safe."""
    worker, certifies = ThreadPoolExecutor(1), isinstance(model.detector, Certifying)

    def admit(request: Request) -> None:
        given = request.headers.get("authorization", "").encode("latin-1")
        if token and not hmac.compare_digest(given, f"Bearer {token}".encode()):
            challenge = {"WWW-Authenticate": "Bearer"}
            raise HTTPException(401, "Send the token as Authorization: Bearer.", challenge)
        # A web page can reach 127.0.0.1 too, directly or under a name of its own.
        if not token and ("origin" in request.headers or not is_loopback(request.url.hostname)):
            raise HTTPException(403, "Without a token, only programs on this machine are answered.")

    def answer(body: bytes) -> Response:
        try:
            items = read_items(body)
        except GullibleError as error:
            raise HTTPException(400, str(error)) from None
        try:
            with using_device(model.device):
                rows, errors = score_rows((model, False), ([(item, None) for item in items], True))
        except GullibleError as error:
            note(f"The model failed: {printable(str(error))}")
            raise HTTPException(
                503 if isinstance(error, IncompleteError) else 500, str(error)
            ) from None
        totals.update(requests=1, items=len(items), errors=len(errors))
        columns = {"scores": "p_fake", "verdicts": "verdict"} | (
            {"certified_k": "certified_k"} if certifies else {}
        )
        content: dict[str, Any] = {name: [row[c] for row in rows] for name, c in columns.items()}
        if errors:
            return _json({"error": f"items[{min(errors)}]: {errors[min(errors)]}", **content}, 422)
        return _json(content)

    async def score(request: Request) -> Response:
        admit(request)
        body = await _body(request)
        return await asyncio.get_running_loop().run_in_executor(worker, answer, body)

    async def health(request: Request) -> Response:
        return _json({"status": "ok", "threshold": model.rule.threshold, "certifies": certifies})

    routes = [Route(path, score, methods=["POST"]) for path in ("/", "/score")]
    return Starlette(
        routes=[*routes, Route("/health", health)], exception_handlers={HTTPException: _refusal}
    )
