"""Listening, until the process is told to stop."""

import signal
import socket
import threading
from collections import Counter
from contextlib import ExitStack, suppress

import uvicorn

from gullible.detectors.model import Model
from gullible.errors import GullibleError
from gullible.progress import note
from gullible.serving.app import application, is_loopback


def listening(host: str, port: int, token: str) -> socket.socket:
    if not (token or is_loopback(host)):
        raise GullibleError(
            f"Other machines can reach {host or 'every address'}, so set a token in GULLIBLE_SERVE_TOKEN."
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        raise GullibleError(f"Port {port} of {host} cannot be listened on: {error}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms
    return listener


def run_server(model: Model, listener: socket.socket, token: str) -> Counter[str]:
    """Requests under way are answered before it stops. Returns how many requests and items it met."""
    totals, (host, port, *_) = Counter[str](), listener.getsockname()
    app = application(model, token, totals)
    config = uvicorn.Config(app, log_level="warning", proxy_headers=False, timeout_keep_alive=30)
    server = uvicorn.Server(config)
    with ExitStack() as handlers, suppress(KeyboardInterrupt):
        # Uvicorn raises the signal again once it has stopped, which by default kills the process.
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, server.handle_exit)
            handlers.callback(signal.signal, signal.SIGTERM, before)
        note(f"Serving {model.name} at http://{f'[{host}]' if ':' in host else host}:{port}/score")
        server.run([listener])
    return totals
