"""A user's own model behind the detector contract. Its output is checked on every call."""

import asyncio
import inspect
import sys
import types
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from gullible.corpus.item import Item
from gullible.detectors.adapters.classes import Labels
from gullible.detectors.adapters.event_loop import wait_for
from gullible.detectors.adapters.imports import LocalImports
from gullible.detectors.adapters.outputs import checked
from gullible.detectors.adapters.quoting import message_of
from gullible.detectors.adapters.scikit_learn import Pipeline
from gullible.detectors.adapters.templates import LayoutSource
from gullible.detectors.protocol import Detector, Differentiable, layers
from gullible.detectors.scoring import FailedAnswers
from gullible.errors import GullibleError, ItemError
from gullible.storage.fingerprints import fingerprint
lazy from gullible.detectors.adapters.huggingface import Classifier

Predict = Callable[[list[Item]], Any]

_FAILURES = (Exception, SystemExit, asyncio.CancelledError)  # all but Ctrl-C


def _evaluated(output: Any) -> Any:
    """Run a generator, a coroutine or an async generator to its end, and return its values."""

    async def collected() -> list[Any]:
        return [value async for value in output]

    if isinstance(output, AsyncIterator):
        return wait_for(collected())
    if inspect.isawaitable(output):
        output = wait_for(output)
    return list(output) if isinstance(output, Iterator) else output


class Function:
    """`predict(items)`. It gets copies, so nothing that it does to them reaches a result."""

    copies_items = True

    def __init__(self, predict: Predict, fake_label: str | None = None) -> None:
        # An adapter that has found the fake class by that name gives P(fake), and no labels.
        is_resolved = getattr(_unwrapped(predict), "resolves_classes", False)
        self.predict, self.labels = predict, Labels.of(None if is_resolved else fake_label)

    def __call__(self, items: Sequence[Item]) -> np.ndarray:
        if not items:
            return np.zeros(0)
        try:
            output = _evaluated(self.predict([item.as_input() for item in items]))
        except FailedAnswers as error:  # a model inside the user's function: not this one's scores
            raise ItemError(str(error)) from error
        except GullibleError:
            raise
        except _FAILURES as error:
            which = f"item {items[0].id!r}" + (
                f" or one of {len(items) - 1} more" if len(items) > 1 else ""
            )
            raise ItemError(
                f"The model raised {type(error).__name__} on {which}: {message_of(error)}"
            ) from error
        return checked(output, items, self.labels)


class SourceFunction:
    """`file.py:function`. It travels to a worker as its source, so workers need no shared disk."""

    def __init__(
        self,
        path: Path,
        name: str,
        fake_label: str | None,
        layout: LayoutSource | None,
        source: bytes | None = None,
    ) -> None:
        try:
            self._origin = (
                path.absolute(),
                name,
                fake_label,
                layout,
                path.read_bytes() if source is None else source,
            )
        except OSError as error:
            raise GullibleError(f"{path} cannot be read: {error.strerror}.") from error
        path, *_, source = self._origin
        self.fingerprint = fingerprint(source.hex(), name, fake_label, layout)
        module = types.ModuleType(f"gullible_model_{self.fingerprint}")
        module.__file__, sys.modules[module.__name__] = str(path), module
        self.imports = LocalImports(path.parent)
        try:
            with self.imports.active():  # importing the file that was named
                exec(compile(source, path, "exec"), vars(module))
        except _FAILURES as error:
            raise GullibleError(
                f"{path} failed to import: {type(error).__name__}: {message_of(error)}"
            ) from error
        if not hasattr(module, name):
            found = [
                own
                for own, value in vars(module).items()
                if getattr(value, "__module__", None) == module.__name__
                or (hasattr(value, "predict_proba") and not isinstance(value, type))
            ]
            raise GullibleError(
                f"{path} has no function or pipeline called {name!r}. It has: {', '.join(found) or 'none'}."
            )
        self.function = as_function(getattr(module, name), fake_label, layout)

    def __call__(self, items: list[Item]) -> Any:
        with self.imports.active():
            return _evaluated(self.function(items))

    def __reduce__(self) -> tuple[Any, ...]:
        return SourceFunction, self._origin


def as_function(model: Any, fake_label: str | None, layout: LayoutSource | None) -> Predict:
    if hasattr(model, "predict_proba"):
        return Pipeline(model, fake_label, layout)
    if any(kind.__module__ == "transformers.pipelines.base" for kind in type(model).__mro__):
        return Classifier.of_pipeline(model, fake_label, layout)
    if hasattr(model, "decision_function"):
        raise GullibleError(
            "The scikit-learn model has no predict_proba. Wrap it in CalibratedClassifierCV, "
            "or in a function that gives P(fake)."
        )
    if not callable(model):
        raise GullibleError(
            f"A model is a function of a list of items, not {type(model).__name__}."
        )
    if layout is not None:
        raise GullibleError("--layout is for hf: and scikit-learn models. A function gets items.")
    return model


def _unwrapped(model: Any) -> Any:
    model = model.predict if isinstance(model, Function) else model
    return model.function if isinstance(model, SourceFunction) else model


def own_threshold(predict: Predict) -> float:
    """The score from which the model itself says fake."""
    model = _unwrapped(predict)
    return model.threshold if isinstance(model, Pipeline) else 0.5


def differentiable(detector: Detector) -> Differentiable | None:
    """The model inside any defences, if it gives gradients."""
    model = _unwrapped(layers(detector)[-1])
    gives = isinstance(model, Differentiable) and getattr(model, "gives_gradients", True)
    return cast(Differentiable, model) if gives else None
