"""Tasks on worker processes of this machine."""

import os
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import BrokenExecutor
from typing import Any

from joblib import Parallel, delayed

from gullible.errors import IncompleteError
from gullible.hardware import collect_garbage_rarely
from gullible.parallel.job import Parcel, perform


def on_cores(jobs: int, parcel: Parcel, tasks: Mapping[str, object]) -> Iterator[tuple[str, Any]]:
    pool = Parallel(
        jobs,
        return_as="generator_unordered",
        batch_size=1,
        initializer=_serve,
        initargs=(os.getpid(),),
    )
    try:
        yield from pool(delayed(perform)(parcel, name, task) for name, task in tasks.items())
    except BrokenExecutor as error:
        raise IncompleteError("A worker process died. The same command resumes the run.") from error


def _serve(parent: int) -> None:
    """A worker whose command was killed has nobody to report to."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    collect_garbage_rarely()
    threading.Thread(target=watch, daemon=True).start()
