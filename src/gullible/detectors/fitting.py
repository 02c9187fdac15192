"""Training a built-in detector by name, through the cache."""

from dataclasses import replace
from typing import Any

from gullible.corpus.duplicates import Seen
from gullible.corpus.folds import require_classes
from gullible.corpus.item import kind_of
from gullible.detectors import detector_class, is_ours
from gullible.detectors.model import Model
from gullible.detectors.protocol import Abstaining, Training
from gullible.detectors.rule import Rule
from gullible.errors import GullibleError
from gullible.progress import note
from gullible.storage.cache import cached
from gullible.storage.fingerprints import file_fingerprint
from gullible.storage.folders import State
from gullible.text.encoder import chosen_encoder
from gullible.text.folding import folded

LEAST_PER_CLASS = 4


def fit_detector(name: str, training: Training) -> Any:
    cls, kind = detector_class(name), kind_of(training.items)
    if kind not in cls.kinds:
        raise GullibleError(
            f"`{name}` is for {' and '.join(f'{k}s' for k in cls.kinds)}, and this data holds {kind}s."
        )
    require_classes(training.items, LEAST_PER_CLASS, "Training")
    items, planted = ([folded(i) for i in own] for own in (training.items, training.planted))
    return cls.fit(replace(training, items=items, planted=planted))


def fit_model(name: str, training: Training) -> Model:
    """Train a built-in detector, or take it from the cache if this very one was trained before."""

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
    key = [name, recipe, encoder, vectors and file_fingerprint(vectors), training.fingerprint]
    state = cached("detectors", key, build) if is_ours(name) else build()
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
