"""A user's own model behind the detector contract. Its output is checked on every call."""

import sys
import types
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gullible.corpus.item import Item
from gullible.detectors.adapters.imports import LocalImports
from gullible.detectors.adapters.scikit_learn import Pipeline
from gullible.detectors.protocol import Detector, Differentiable, layers
from gullible.errors import GullibleError, ItemError, ModelError
from gullible.storage.fingerprints import fingerprint

_EXPECTED = "a probability between 0 and 1, P(fake), for each item"


def checked(output: Any, items: Sequence[Item]) -> np.ndarray:
    try:
        values = output.detach().cpu().double() if hasattr(output, "detach") else output
        scores = np.asarray(values if hasattr(values, "shape") else list(values))
        if scores.dtype.kind not in "fiub":
            raise TypeError
    except (TypeError, ValueError):
        raise ModelError(f"The model returned {repr(output)[:60]}. Expected {_EXPECTED}.") from None
    if scores.shape not in ((len(items),), (len(items), 1)):
        hint = " Return only the fake class's column." if scores.ndim == 2 else ""
        raise ModelError(
            f"The model returned shape {scores.shape} for {len(items)} items. Expected {_EXPECTED}.{hint}"
        )
    scores = scores.reshape(-1).astype(float)
    if len(wrong := np.flatnonzero(~((scores > -1e-6) & (scores < 1 + 1e-6)))):
        value = scores[wrong[0]]
        said = f"for item {items[wrong[0]].id!r}. Expected {_EXPECTED}."
        if np.isnan(value):  # as a mean over no words is: one item's trouble
            raise ItemError(f"The model returned NaN {said}")
        raise ModelError(
            f"The model returned {value:.4g} {said} If these are logits, apply a sigmoid."
        )
    return scores.clip(0, 1)


class Function:
    """`predict(items)`. It gets copies, so nothing that it does to them reaches a result."""

    def __init__(self, predict: Callable[[list[Item]], Any]) -> None:
        self.predict = predict

    def __call__(self, items: Sequence[Item]) -> np.ndarray:
        if not items:
            return np.zeros(0)
        try:
            output = self.predict([item.as_input() for item in items])
            output = list(output) if isinstance(output, types.GeneratorType | map) else output
        except GullibleError:
            raise
        except (Exception, SystemExit) as error:
            which = f"item {items[0].id!r}" + (
                f" or one of {len(items) - 1} more" if len(items) > 1 else ""
            )
            raise ItemError(
                f"The model raised {type(error).__name__} on {which}: {error}"
            ) from error
        return checked(output, items)


class SourceFunction:
    """`file.py:function`. It travels to a worker as its source, so workers need no shared disk."""

    def __init__(
        self, path: Path, name: str, fake_label: str | None, source: bytes | None = None
    ) -> None:
        try:
            self._origin = (
                path.absolute(),
                name,
                fake_label,
                path.read_bytes() if source is None else source,
            )
        except OSError as error:
            raise GullibleError(f"{path} cannot be read: {error.strerror}.") from error
        path, *_, source = self._origin
        self.fingerprint = fingerprint(source.hex(), name, fake_label)
        module = types.ModuleType(f"gullible_model_{self.fingerprint}")
        module.__file__, sys.modules[module.__name__] = str(path), module
        self.imports = LocalImports(path.parent)
        try:
            with self.imports.active():  # importing the file that was named
                exec(compile(source, path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            raise GullibleError(
                f"{path} failed to import: {type(error).__name__}: {error}"
            ) from error
        if not hasattr(module, name):
            raise GullibleError(f"{path} has no function called {name!r}.")
        self.function = as_function(getattr(module, name), fake_label)

    def __call__(self, items: list[Item]) -> Any:
        with self.imports.active():
            output = self.function(items)
            return list(output) if isinstance(output, Iterator) else output

    def __reduce__(self) -> tuple[type["SourceFunction"], tuple[Path, str, str | None, bytes]]:
        return SourceFunction, self._origin


def as_function(model: Any, fake_label: str | None) -> Callable[[list[Item]], Any]:
    if hasattr(model, "predict_proba"):
        return Pipeline(model, fake_label)
    if hasattr(model, "decision_function"):
        raise GullibleError(
            "The scikit-learn model has no predict_proba. Wrap it in CalibratedClassifierCV, "
            "or in a function that gives P(fake)."
        )
    if not callable(model):
        raise GullibleError(
            f"A model is a function of a list of items, not {type(model).__name__}."
        )
    return model


def differentiable(detector: Detector) -> Differentiable | None:
    """The model inside any defences, if it gives gradients."""
    inner = layers(detector)[-1]
    model = inner.predict if isinstance(inner, Function) else inner
    return model if isinstance(model, Differentiable) else None
