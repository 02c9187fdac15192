"""A function with the data that all its tasks share, pickled once for the workers."""

import pickle
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cloudpickle
import numpy as np

from gullible.errors import GullibleError
from gullible.hardware import device_name, using_device

Parcel = tuple[str, np.ndarray]  # an id and the device; and bytes, which joblib shares as an array

_opened: dict[str, Any] = {}  # in a worker: the current job, unpacked once


@dataclass(frozen=True)
class Job[Shared, Task]:
    work: Callable[[Shared, Task], Any]
    shared: Shared

    @cached_property
    def parcel(self) -> Parcel:
        """Pickled for the trip to the user's own workers; never saved."""
        try:
            content = cloudpickle.dumps((self.work, self.shared))
        except (pickle.PicklingError, TypeError) as error:
            raise GullibleError(
                f"The model cannot be sent to workers ({error}). Give it as file.py:function."
            ) from error
        return f"{uuid.uuid4().hex} {device_name()}", np.frombuffer(content, np.uint8)


def perform(parcel: Parcel, name: str, task: object) -> tuple[str, Any]:
    key, content = parcel
    with using_device(key.split()[1]):
        if key not in _opened:
            _opened.clear()
            _opened[key] = pickle.loads(content.data)
        work, shared = _opened[key]
        return name, work(shared, task)
