"""Training a built-in detector by name, through the cache."""

from dataclasses import replace
from typing import Any

from gullible.corpus.duplicates import Seen
from gullible.corpus.folds import require_classes
from gullible.corpus.item import Kind, kind_of
from gullible.detectors import detector_class, is_ours, pretrained_of
from gullible.detectors.model import Model
from gullible.detectors.protocol import Abstaining, Training
from gullible.detectors.rule import Rule
from gullible.errors import GullibleError
from gullible.progress import note
from gullible.storage.cache import cached
from gullible.storage.fingerprints import file_fingerprint, folder_fingerprint
from gullible.storage.folders import State
from gullible.text.encoder import chosen_encoder
from gullible.text.folding import folded
from gullible.text.pretrained import locate

LEAST_PER_CLASS = 4


def require_kind(name: str, kind: Kind) -> None:
    if kind not in (cls := detector_class(name)).kinds:
        raise GullibleError(
            f"`{name}` is for {' and '.join(f'{k}s' for k in cls.kinds)}, and this data holds {kind}s."
        )


def pretrained_fingerprint(name: str) -> str | None:
    """Of the transformer that the detector starts from, if any. One that is not to be had is refused."""
    pretrained = pretrained_of(name)
    return pretrained and folder_fingerprint(locate(pretrained))


def fit_detector(name: str, training: Training) -> Any:
    require_kind(name, kind_of(training.items))
    if pretrained := pretrained_of(name):
        training = replace(training, settings=training.settings | {"pretrained": pretrained})
    require_classes(training.items, LEAST_PER_CLASS, "Training")
    items, planted = ([folded(i) for i in own] for own in (training.items, training.planted))
    return detector_class(name).fit(replace(training, items=items, planted=planted))


def fit_model(name: str, training: Training, keep: bool = True) -> Model:
    """Train a built-in detector. With `keep`, this very one is trained only once, and then cached."""

    def build() -> State:
        note(f"Training {name} on {len(training.items):,} items")
        fitted = fit_detector(name, training)
        state: State = fitted.state()
        if isinstance(fitted, Abstaining):
            state.config["least_posts"] = fitted.least_posts(training)
        return state

    vectors = training.word_vectors
    if vectors and not vectors.is_file():
        raise GullibleError(f"{vectors} does not exist.")
    needs_encoder = getattr(detector_class(name), "needs_encoder", is_ours(name))
    recipe = {
        "seed": training.seed,
        "encoder": training.encoder_name if needs_encoder else None,
        "settings": training.settings,
    }
    encoder = (
        needs_encoder and chosen_encoder(training.encoder_name) and training.encoder.fingerprint
    )
    start = file_fingerprint(vectors) if vectors else pretrained_fingerprint(name)
    key = [name, recipe, encoder, start, training.fingerprint]
    state = cached("detectors", key, build) if keep and is_ours(name) else build()
    detector = detector_class(name).from_state(state)
    return Model(
        detector,
        name,
        state.fingerprint,
        kind_of(training.items),
        seen=Seen.of(training.items),
        held_out=frozenset(item.fingerprint for item in training.parts.test)
        if state.type == "network"
        else frozenset(),
        rule=Rule(least_posts=state.config.get("least_posts", 0)),
        built_in=name,
        recipe=recipe,
    )
