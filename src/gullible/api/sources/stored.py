"""Models and defences on disk."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gullible.corpus.duplicates import NO_SKETCHES, Seen
from gullible.defences import filter_class
from gullible.defences.certify import Certified
from gullible.defences.filtering import filtered
from gullible.defences.normalise import normalised
from gullible.defences.stack import stack_from_state
from gullible.detectors import detector_class
from gullible.detectors.model import Model
from gullible.detectors.protocol import Defence, Detector, layers
from gullible.detectors.rule import Rule
from gullible.errors import GullibleError
from gullible.storage.fingerprints import fingerprint
from gullible.storage.folders import MANIFEST, State, claim_model_folder, read_state, write_state
from gullible.storage.outputs import require_apart, reserved_folder
from gullible.text.signatures import with_encoders_found, with_signatures


def model_state(
    model: Model,
    key: str,
    probes: list[dict[str, Any]] | None = None,
    fake_label: str | None = None,
) -> State:
    """A built-in model is stored whole. Around a user's own, only the defence is, with its probes."""
    stack: list[Any] = layers(model.detector)[::-1]
    parts = {
        f"defence {n}": layer.state() for n, layer in enumerate(stack) if isinstance(layer, Defence)
    }
    config = {
        "key": key,
        "name": model.name,
        "kind": model.kind,
        "built_in": model.built_in,
        "recipe": model.recipe,
        "threshold": model.rule.threshold if model.fixed_threshold else None,
        "least_posts": model.rule.least_posts,
        "probes": probes,
        "seen": None if model.seen is None else sorted(model.seen.fingerprints),
        "held_out": sorted(model.held_out),
        "tuned_on": sorted(model.tuned_on.fingerprints),
    }
    if fake_label and not model.built_in:
        config["fake_label"] = fake_label
    sketches = {"seen": (model.seen or Seen()).sketches, "tuned_on": model.tuned_on.sketches}
    if model.built_in:
        parts["detector"] = stack[0].state()
    return with_signatures(State("model", config, sketches, parts))


@contextmanager
def open_model_folder(folder: Path | None, inputs: Collection[Path]) -> Iterator[None]:
    with reserved_folder(folder):
        require_apart([folder / MANIFEST] if folder else [], inputs)
        yield


def save_model(folder: Path, state: State, force: bool) -> None:
    claim_model_folder(folder, state.config["key"], force, state)
    write_state(folder, state)


def _defended(inner: Detector, layer: State) -> Detector:
    if layer.type == "stack":
        return stack_from_state(inner, layer)
    if layer.type == "certify":
        return Certified(inner, **layer.config)
    if layer.type == "normalise":
        return normalised(inner, **layer.config)
    return filtered(inner, filter_class(layer.type).from_state(layer))


def stored_fake_label(defence: Path) -> str | None:
    """The `--model-fake-label` that a defence was built with, so that production need not repeat it."""
    return read_state(defence).config.get("fake_label")


def read_model(folder: Path, inner: Model | None) -> Model:
    """It calls no model: a defence is yet to be checked against its `probes`."""
    state = read_state(folder)
    config = state.config
    if bool(config["built_in"]) == bool(inner):
        raise GullibleError(
            f"{folder} is a whole model: give it as --model alone."
            if inner
            else f"{folder} is a defence for your own model: give --model YOURS --defence {folder}."
        )
    parts = with_encoders_found(state).parts
    detector = (
        inner.detector
        if inner
        else detector_class(config["built_in"]).from_state(parts["detector"])
    )
    for number in range(1, 1 + len(parts.keys() - {"detector"})):
        detector = _defended(detector, parts[f"defence {number}"])

    def stored_items(name: str) -> Seen:
        return Seen(frozenset(config[name]), state.arrays.get(name, NO_SKETCHES))

    return Model(
        detector,
        " + ".join([inner.name, *config["name"].split(" + ")[-len(state.parts) :]])
        if inner
        else config["name"],
        fingerprint(state.fingerprint, inner and inner.fingerprint),
        config["kind"],
        seen=None if config["seen"] is None else stored_items("seen"),
        held_out=frozenset(config["held_out"]),
        tuned_on=stored_items("tuned_on"),
        fixed_threshold=config["threshold"] is not None,
        rule=Rule(config["threshold"] or 0.5, least_posts=config["least_posts"]),
        built_in=config["built_in"],
        recipe=config["recipe"],
        probes=config["probes"],
    )
