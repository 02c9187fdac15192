"""From a name, a folder, a URL or a function to a model."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gullible.api.public import public
from gullible.api.results import Place, as_path
from gullible.api.stored import read_model
from gullible.corpus.duplicates import Seen
from gullible.corpus.options import ReadOptions
from gullible.corpus.read import Data, stream_items
from gullible.defences.probes import require_same_model
from gullible.detectors import DETECTORS
from gullible.detectors.adapters.classes import Labels
from gullible.detectors.adapters.fields import SharedFields
from gullible.detectors.adapters.function import (
    Function,
    Predict,
    SourceFunction,
    as_function,
    own_threshold,
)
from gullible.detectors.adapters.templates import LayoutSource
from gullible.detectors.model import Model
from gullible.detectors.protocol import layers
from gullible.detectors.rule import Rule
from gullible.errors import GullibleError
from gullible.printable import without_secrets
from gullible.storage.fingerprints import fingerprint

# A model folder, `file.py:function`, `hf:NAME`, `chat:URL`, a URL, a function, a pipeline or a Model.
ModelSource = Any


@dataclass(frozen=True)
class ModelOptions:
    """What only some kinds of model need."""

    fake_label: str | None = None  # the model's fake classes or labels, joined by commas
    max_rate: float | None = None  # requests a second
    timeout: float = 30.0  # seconds for one whole request
    name: str | None = None  # the model that a chat: endpoint is to run
    prompt: Place | None = None  # the file of a chat: model's template
    layout: LayoutSource | None = None  # the template of an hf: or scikit-learn model's input
    send_extra: Sequence[str] = ()  # the extra fields that a service or a prompt receives
    concurrency: int | None = None  # requests in flight

    def __post_init__(self) -> None:
        if isinstance(self.send_extra, str):
            object.__setattr__(self, "send_extra", self.send_extra.split(","))
        if not isinstance(self.fake_label, str | None):
            object.__setattr__(self, "fake_label", ",".join(map(str, np.ravel(self.fake_label))))
        limits = (self.max_rate, self.timeout, self.concurrency)
        if not all(limit is None or limit > 0 for limit in limits):
            raise GullibleError(
                "The most requests a second, the concurrency and the timeout must be above 0."
            )


def _open_remote(text: str, options: ModelOptions) -> Model:
    from gullible.detectors.adapters import chat, service
    from gullible.detectors.adapters.endpoint import Endpoint
    from gullible.detectors.adapters.pacing import Pacer

    if options.layout is not None:
        raise GullibleError(
            "--layout is for hf: and scikit-learn models. For chat:, give --prompt."
        )
    protocol = chat if text.startswith("chat:") else service
    pacer = Pacer(
        options.max_rate or protocol.MAX_RATE, options.concurrency or protocol.CONCURRENCY
    )
    shared = SharedFields(options.send_extra)
    if protocol is service:
        endpoint = Endpoint(text, pacer, options.timeout)
        detector = Function(service.Service(endpoint, shared), options.fake_label)
        key = fingerprint(endpoint.name, *shared.names)
        return Model(detector, endpoint.name, key, usage=endpoint.usage)
    endpoint = Endpoint(text.removeprefix("chat:"), pacer, options.timeout, chat.PATH)
    if not options.name:
        raise GullibleError(f"Say which model {endpoint.name} is to run, with --model-name NAME.")
    prompt = chat.read_prompt(as_path(options.prompt))
    judge = chat.Chat(endpoint, options.name, prompt, Labels.of(options.fake_label), shared)
    return Model(
        Function(judge),
        f"chat:{endpoint.name}",
        fingerprint(endpoint.name, options.name, prompt.source, options.fake_label, shared.names),
        max_calls=chat.MAX_CALLS,
        usage=endpoint.usage,
    )


def _own(predict: Predict, name: str, key: str, options: ModelOptions) -> Model:
    return Model(
        Function(predict, options.fake_label), name, key, rule=Rule(own_threshold(predict))
    )


def _open(source: ModelSource, options: ModelOptions) -> Model:
    if isinstance(source, Model):
        return source
    text = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    if (options.name or options.prompt) and not (text or "").startswith("chat:"):
        raise GullibleError("--model-name and --prompt are for a model given as chat:URL.")
    if text is None:
        name = getattr(source, "__name__", type(source).__name__)
        predict = as_function(source, options.fake_label, options.layout)
        return _own(predict, name, fingerprint(name), options)
    file, _, function = text.rpartition(":")
    if text.startswith("chat:") or text.lower().startswith(("http://", "https://")):
        return _open_remote(text, options)
    if text.startswith("hf:"):
        from gullible.detectors.adapters.huggingface import Classifier

        classifier = Classifier(text.removeprefix("hf:"), options.fake_label, options.layout)
        return _own(classifier, text, classifier.fingerprint, options)
    if file.endswith(".py"):
        loaded = SourceFunction(Path(file), function, options.fake_label, options.layout)
        return _own(loaded, f"{Path(file).name}:{function}", loaded.fingerprint, options)
    if os.path.isdir(text):  # noqa: PTH112 (an address may be too long for a path)
        if options.layout is not None:
            raise GullibleError(f"--layout is for hf: and scikit-learn models, as in hf:{text}.")
        return read_model(Path(text), None)
    raise GullibleError(f"{without_secrets(text)} is not a model. {_advice(without_secrets(text))}")


def _defended(inner: Model, folder: Path) -> Model:
    """What belongs to the model itself stays: its cap, its totals and, unless fixed, its threshold."""
    model = replace(read_model(folder, inner), max_calls=inner.max_calls, usage=inner.usage)
    return model if model.fixed_threshold else with_rule(model, inner.rule.threshold)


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
    return "Give a model folder, file.py:function, hf:NAME, chat:URL, or a URL that starts with http:// or https://."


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
        source: A model folder, file.py:function, hf:NAME, chat:URL, a URL, a function or a pipeline.
        options: A `gullible.ModelOptions`, for a service, a prompt, a layout or the fake class.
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
    opened = with_rule(opened if defence is None else _defended(opened, Path(defence)), threshold)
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
