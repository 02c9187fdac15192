"""From a name, a folder, a URL or a function to a model."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from gullible.api.options.model import ModelOptions
from gullible.api.options.public import public
from gullible.api.results import Place, as_path
from gullible.api.sources.stored import read_model, stored_fake_label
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
from gullible.detectors.model import Model
from gullible.detectors.protocol import layers
from gullible.detectors.rule import Rule
from gullible.errors import GullibleError
from gullible.printable import without_secrets
from gullible.progress import note
from gullible.storage.fingerprints import fingerprint
lazy from gullible.detectors.adapters import chat, service
lazy from gullible.detectors.adapters.endpoint import Endpoint
lazy from gullible.detectors.adapters.huggingface import Classifier
lazy from gullible.detectors.adapters.pacing import Pacer

# A model folder, `file.py:function`, `hf:NAME`, `chat:URL`, a URL, a function, a pipeline or a Model.
ModelSource = Any


def _open_remote(text: str, options: ModelOptions) -> Model:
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
        if endpoint.url.path.rstrip("/").endswith(chat.PATH):
            raise GullibleError(
                f"{endpoint.name} is a language model's address. Give it as chat:URL, with --model-name NAME."
            )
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


def _users_model(predict: Predict, name: str, key: str, options: ModelOptions) -> Model:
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
        return _users_model(predict, name, fingerprint(name), options)
    file, _, function = text.rpartition(":")
    if text.startswith("chat:") or text.lower().startswith(("http://", "https://")):
        return _open_remote(text, options)
    if text.startswith("hf:"):
        classifier = Classifier(text.removeprefix("hf:"), options.fake_label, options.layout)
        return _users_model(classifier, text, classifier.fingerprint, options)
    if file.endswith(".py"):
        loaded = SourceFunction(Path(file), function, options.fake_label, options.layout)
        return _users_model(loaded, f"{Path(file).name}:{function}", loaded.fingerprint, options)
    if os.path.isdir(text):  # noqa: PTH112 (an address may be too long for a path)
        if options.layout is not None:
            raise GullibleError(f"--layout is for hf: and scikit-learn models, as in hf:{text}.")
        return read_model(Path(text), None)
    raise GullibleError(
        f"{without_secrets(text)} is not a model. {_how_to_name(without_secrets(text))}"
    )


def _defended(inner: Model, folder: Path) -> Model:
    """What belongs to the model itself stays: its cap, its totals and, unless fixed, its threshold."""
    model = replace(read_model(folder, inner), max_calls=inner.max_calls, usage=inner.usage)
    return model if model.fixed_threshold else with_rule(model, inner.rule.threshold)


def _how_to_name(text: str) -> str:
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
    threshold = model.rule.threshold if threshold is None else threshold
    return replace(model, rule=replace(model.rule, threshold=threshold, margin=margin))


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
    return open_model(inner, defence, options, threshold)


def open_model(
    model: ModelSource,
    defence: Place | None,
    options: ModelOptions | None,
    threshold: float | None,
    trained_on: Data | None = None,
    read: ReadOptions | None = None,
    *,
    probe: bool = True,
) -> Model:
    """Without `probe` it makes no call, and `require_same_model` is left to a caller that counts them."""
    options = options or ModelOptions()
    if defence is not None and options.fake_label is None:
        options = replace(options, fake_label=stored_fake_label(Path(defence)))
    opened = _open(model, options)
    if defence is not None:
        opened = _defended(opened, Path(defence))
    opened = with_rule(opened, threshold)
    if trained_on is not None:
        note("Reading what the model was trained on")
        read = read or ReadOptions()  # its labels are not read, so it need not have their column
        columns = {field: name for field, name in read.columns.items() if field != "label"}
        rows = stream_items(trained_on, replace(read, columns=columns))
        seen = Seen.of(item for item, _ in rows)
        opened = replace(opened, seen=seen | (opened.seen or Seen()))
    if defence is not None and probe:
        require_same_model(layers(opened.detector)[-1], opened.probes or (), defence)
    return opened
