"""Running coroutines from ordinary code, even where a loop is already running, as in a notebook."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from functools import cache

_THREAD = "gullible-async"


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """One for the life of each process, since an async client is tied to the loop that first used it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=_THREAD, daemon=True).start()
    return loop


def wait_for[T](work: Awaitable[T]) -> T:
    async def guarded() -> T:
        try:
            return await work
        except SystemExit as error:  # it would stop the loop, and leave us waiting for ever
            raise RuntimeError(f"it called exit({error.code!r})") from error

    if threading.current_thread().name == _THREAD:
        raise RuntimeError("an async function must call another model through asyncio.to_thread")
    future = asyncio.run_coroutine_threadsafe(guarded(), _loop(os.getpid()))
    try:
        return future.result()
    finally:
        future.cancel()  # on Ctrl-C


def run_workers(work: Callable[[], Awaitable[None]], count: int) -> None:
    """Run `count` copies of `work` at once. The first failure cancels the rest, and is raised."""

    async def together() -> None:
        tasks = [asyncio.ensure_future(work()) for _ in range(count)]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    wait_for(together())
