"""Tasks on a Dask cluster, which needs no shared disk and may lose workers."""

import pickle
import threading
import time
import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from typing import Any

from gullible.errors import GullibleError, IncompleteError
from gullible.parallel.job import Parcel, perform
from gullible.printable import without_secrets

WORKER_PATIENCE = 30.0  # seconds that a cluster may stay without any worker
_ONE_AT_A_TIME = threading.Lock()  # a worker's threads share PyTorch's random state, and the model


def on_cluster(
    address: str, parcel: Parcel, tasks: Mapping[str, object]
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
        raise GullibleError(f"No Dask scheduler answers at {without_secrets(address)}.") from error
    try:
        with client, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # As a task and not scattered data, the parcel is kept by the scheduler and outlives any worker.
            held = delayed(parcel, name=f"parcel {parcel[0]}", traverse=False)
            sent = client.compute(delayed(tuple)(held))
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
                        f"The cluster at {without_secrets(address)} has no workers. The same command resumes the run."
                    )
                time.sleep(0.05)
    except (KilledWorker, CancelledError, OSError) as error:
        raise IncompleteError(
            f"The cluster at {without_secrets(address)} lost the work ({type(error).__name__}). The same command resumes the run."
        ) from error


def _perform_packed(parcel: Parcel, entry: bytes) -> tuple[str, Any]:
    with _ONE_AT_A_TIME:
        return perform(parcel, *pickle.loads(entry))
