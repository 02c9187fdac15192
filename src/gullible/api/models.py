"""From a name, a folder, a URL or a function to a model."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gullible.api.public import public
from gullible.api.results import Place
from gullible.api.stored import read_model
from gullible.corpus.duplicates import Seen
from gullible.corpus.options import ReadOptions
from gullible.corpus.read import Data, stream_items
from gullible.defences.probes import require_same_model
from gullible.detectors import DETECTORS
from gullible.detectors.adapters.function import Function, SourceFunction, as_function
from gullible.detectors.model import Model
from gullible.detectors.protocol import layers
from gullible.errors import GullibleError
from gullible.printable import without_secrets
from gullible.storage.fingerprints import fingerprint

# A model folder, `file.py:function`, `hf:NAME`, a URL, a function, a scikit-learn pipeline or a Model.
ModelSource = Any


@dataclass(frozen=True)
class ModelOptions:
    """What only some kinds of model need."""

    fake_label: str | None = None  # the fake class of an hf: or scikit-learn model
    max_rate: float = 10.0  # requests a second to a service
    timeout: float = 30.0  # seconds for one request
    name: str | None = None  # the model that a chat: endpoint is to run
    prompt: Place | None = None  # the file of a chat: model's template
    layout: str | None = None  # the template of an hf: or scikit-learn model's input
    send_extra: Sequence[str] = ()  # the extra fields that a service or a prompt receives
    concurrency: int | None = None  # requests in flight

    def __post_init__(self) -> None:
        if not (self.max_rate > 0 and self.timeout > 0):
            raise GullibleError("The most requests a second, and the timeout, must be above 0.")


def _open(source: ModelSource, options: ModelOptions) -> Model:
    if isinstance(source, Model):
        return source
    if not isinstance(source, str | os.PathLike):
        name = getattr(source, "__name__", type(source).__name__)
        return Model(Function(as_function(source, options.fake_label)), name, fingerprint(name))
    text = os.fspath(source)
    file, _, function = text.rpartition(":")
    if text.lower().startswith(("http://", "https://")):
        from gullible.detectors.adapters.service import Service

        service = Service(text, options.max_rate, options.timeout)
        return Model(Function(service), service.name, fingerprint(service.name))
    if text.startswith("hf:"):
        from gullible.detectors.adapters.huggingface import Classifier

        classifier = Classifier(text.removeprefix("hf:"), options.fake_label)
        return Model(Function(classifier), text, classifier.fingerprint)
    if file.endswith(".py"):
        loaded = SourceFunction(Path(file), function, options.fake_label)
        return Model(Function(loaded), f"{Path(file).name}:{function}", loaded.fingerprint)
    if os.path.isdir(text):  # noqa: PTH112 (an address may be too long for a path)
        return read_model(Path(text), None)
    raise GullibleError(f"{without_secrets(text)} is not a model. {_advice(without_secrets(text))}")


def _advice(text: str) -> str:
    if text in DETECTORS:
        return (
            f"To train the built-in {text}, run: gullible train DATA --detector {text} --out MODEL"
        )
    if text.endswith(".py"):
        return f"Name the function or pipeline in it, as in {text}:predict."
    if text.endswith((".joblib", ".pkl", ".pickle")):
        return (
            f"Gullible opens no pickle. Put `import joblib` and `pipeline = joblib.load({text!r})` "
            "in mine.py, and give --model mine.py:pipeline."
        )
    return "Give a model folder, file.py:function, hf:NAME, or a URL that starts with http:// or https://."


def with_rule(model: Model, threshold: float | None, margin: float = 0.0) -> Model:
    if model.fixed_threshold and threshold not in (None, model.rule.threshold):
        raise GullibleError(
            f"This defence was built for the threshold {model.rule.threshold}, not {threshold}. Run `gullible harden` again with --threshold."
        )
    return replace(
        model,
        rule=replace(
            model.rule,
            threshold=model.rule.threshold if threshold is None else threshold,
            margin=margin,
        ),
    )


@public
def load(
    source: ModelSource,
    *,
    model: ModelSource = None,
    threshold: float | None = None,
    options: ModelOptions | None = None,
    device: str | None = None,
) -> Model:
    """Open a model to use in memory. With `model`, `source` is the folder of a defence built for it.

    Args:
        source: A model folder, file.py:function, hf:NAME, a URL, a function or a scikit-learn pipeline.
        options: A `gullible.ModelOptions`, for a service or for the name of the fake class.
    """
    inner, defence = (source, None) if model is None else (model, source)
    return open_model(inner, defence, options, threshold, None, None)


def open_unchecked(
    model: ModelSource,
    defence: Place | None,
    options: ModelOptions | None,
    threshold: float | None,
    trained_on: Data | None,
    read: ReadOptions | None,
) -> Model:
    """It makes no call of the model, so `require_same_model` is left to the caller."""
    opened = _open(model, options or ModelOptions())
    opened = with_rule(opened if defence is None else read_model(Path(defence), opened), threshold)
    if trained_on is None:
        return opened
    return replace(
        opened,
        seen=Seen.of(item for item, _ in stream_items(trained_on, read)) | (opened.seen or Seen()),
    )


def open_model(
    model: ModelSource,
    defence: Place | None,
    options: ModelOptions | None,
    threshold: float | None,
    trained_on: Data | None,
    read: ReadOptions | None,
) -> Model:
    opened = open_unchecked(model, defence, options, threshold, trained_on, read)
    if defence is not None:
        require_same_model(layers(opened.detector)[-1], opened.probes or (), defence)
    return opened
