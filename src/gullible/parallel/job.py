"""A function with what all its tasks share, and its trip to a worker."""

import pickle
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import cloudpickle
import numpy as np

from gullible.errors import GullibleError

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Parcel = tuple[str, np.ndarray]  # a name, and bytes: joblib shares an array instead of copying it

_opened: dict[str, Any] = {}  # in a worker: the current job, unpacked once


@dataclass(frozen=True)
class Job(Generic[Shared, Task]):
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
        return uuid.uuid4().hex, np.frombuffer(content, np.uint8)


def perform(parcel: Parcel, name: str, task: object) -> tuple[str, Any]:
    key, content = parcel
    if key not in _opened:
        _opened.clear()
        _opened[key] = pickle.loads(content.data)
    work, shared = _opened[key]
    return name, work(shared, task)
