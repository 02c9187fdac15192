"""The one way that work is shared out: in this process, on more cores, or on a Dask cluster."""

import os
import pickle
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError
from dataclasses import dataclass
from typing import Any, TypeVar

from gullible.errors import GullibleError, IncompleteError
from gullible.progress import track
from gullible.storage.runs import Checkpoints

Shared = TypeVar("Shared")
Task = TypeVar("Task")

WORKER_PATIENCE = 30.0  # seconds that a cluster may stay without any worker
_opened: dict[str, Any] = {}  # in a worker: the current job's shared objects, unpacked once
_ONE_AT_A_TIME = threading.Lock()  # a worker's threads share PyTorch's random state, and the model


@dataclass(frozen=True)
class Workers:
    jobs: int = 1
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs < 1:
            raise GullibleError("--jobs must be 1 or more.")

    def map(
        self,
        work: Callable[[Shared, Task], Any],
        shared: Shared,
        tasks: Mapping[str, Task],
        checkpoints: Checkpoints,
        what: str,
        still_good: Callable[[Task, Any], bool] = lambda task, result: True,
    ) -> dict[str, Any]:
        """Results by name, in the tasks' order. Each is JSON, and is checkpointed as it arrives."""
        saved = ((name, checkpoints.get(name)) for name in tasks)
        results = {
            name: result
            for name, result in saved
            if result is not None and still_good(tasks[name], result)
        }
        left = {name: task for name, task in tasks.items() if name not in results}
        arrivals: Iterator[tuple[str, Any]]
        if left and self.scheduler:
            arrivals = _on_cluster(self.scheduler, _parcel(work, shared), left)
        elif len(left) > 1 and self.jobs > 1:
            arrivals = _on_cores(min(self.jobs, len(left)), _parcel(work, shared), left)
        else:
            arrivals = ((name, work(shared, task)) for name, task in left.items())
        for name, result in track(arrivals, what, len(left)):
            results[name] = checkpoints.put(name, result)
        return {name: results[name] for name in tasks}


def _parcel(work: object, shared: object) -> tuple[str, bytes]:
    """Pickled for the trip to the user's own workers; never saved."""
    import cloudpickle

    try:
        return uuid.uuid4().hex, cloudpickle.dumps((work, shared))
    except (pickle.PicklingError, TypeError) as error:
        raise GullibleError(
            f"The model cannot be sent to workers ({error}). Give it as file.py:function."
        ) from error


def _perform(parcel: tuple[str, bytes], name: str, task: object) -> tuple[str, Any]:
    key, content = parcel
    if (opened := _opened.get(key)) is None:
        _opened.clear()
        opened = _opened[key] = pickle.loads(content)
    work, shared = opened
    return name, work(shared, task)


def _on_cores(
    jobs: int, parcel: tuple[str, bytes], tasks: Mapping[str, object]
) -> Iterator[tuple[str, Any]]:
    from joblib import Parallel, delayed

    pool = Parallel(
        jobs,
        return_as="generator_unordered",
        batch_size=1,
        initializer=_end_with,
        initargs=(os.getpid(),),
    )
    try:
        yield from pool(delayed(_perform)(parcel, name, task) for name, task in tasks.items())
    except BrokenExecutor as error:
        raise IncompleteError("A worker process died. The same command resumes the run.") from error


def _end_with(parent: int) -> None:
    """A worker whose command was killed has nobody to report to."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(
    address: str, parcel: tuple[str, bytes], tasks: Mapping[str, object]
) -> Iterator[tuple[str, Any]]:
    try:
        from dask import delayed
        from distributed import Client, KilledWorker
    except ImportError:
        raise GullibleError(
            '--scheduler needs Dask. In a clone of Gullible, run: pip install ".[cluster]"'
        ) from None

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise GullibleError(f"No Dask scheduler answers at {address}.") from error
    try:
        with (
            client,
            warnings.catch_warnings(action="ignore", category=UserWarning),
        ):  # of a large graph
            # As a task and not scattered data, the parcel is kept by the scheduler and outlives any worker.
            sent = client.compute(delayed(tuple)(delayed(parcel, name=parcel[0], traverse=False)))
            waiting = [
                client.submit(_perform_packed, sent, pickle.dumps(entry), pure=False)
                for entry in tasks.items()
            ]
            staffed = time.monotonic()
            while waiting:
                for future in [future for future in waiting if future.done()]:
                    waiting.remove(future)
                    yield future.result()
                if client.nthreads():
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > WORKER_PATIENCE:
                    raise IncompleteError(
                        f"The cluster at {address} has no workers. The same command resumes the run."
                    )
                time.sleep(0.05)
    except (KilledWorker, CancelledError, OSError) as error:
        raise IncompleteError(
            f"The cluster at {address} lost the work ({type(error).__name__}). The same command resumes the run."
        ) from error


def _perform_packed(parcel: tuple[str, bytes], entry: bytes) -> tuple[str, Any]:
    with _ONE_AT_A_TIME:
        return _perform(parcel, *pickle.loads(entry))
