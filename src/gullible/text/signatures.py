"""A stored model recognises its sentence encoder by the vectors of a few fixed texts.

With any other encoder its scores would be nonsense, and nothing else would show it.
"""

import os
from dataclasses import replace

import numpy as np

from gullible.errors import GullibleError
from gullible.storage.folders import State
from gullible.text.encoder import ENCODER_VARIABLE, get_encoder
from gullible.text.published import in_place_of

_TEXTS = ("The council says that the bridge is closed.", "no way, that photo is years old!", "42")
_TOLERANCE = 0.06  # between unit vectors; 16-bit arithmetic moves one by a fraction of this


def _encoders(state: State) -> set[str]:
    own: set[str] = {state.config["encoder"]} if state.config.get("encoder") else set()
    return own.union(*map(_encoders, state.parts.values()))


def _renamed(state: State, names: dict[str, str]) -> State:
    config = state.config
    if config.get("encoder") in names:
        config = config | {"encoder": names[config["encoder"]]}
    parts = {name: _renamed(part, names) for name, part in state.parts.items()}
    return replace(state, config=config, parts=parts)


def with_signatures(state: State) -> State:
    """Add a signature for each encoder that any part names."""
    names = sorted(_encoders(state))
    arrays = {f"encoder {n}": get_encoder(name).encode(_TEXTS) for n, name in enumerate(names)}
    return replace(state, config=state.config | {"encoders": names}, arrays=state.arrays | arrays)


def _found(name: str, signature: np.ndarray) -> str:
    for candidate in filter(None, (os.environ.get(ENCODER_VARIABLE), name)):
        try:
            encoder = get_encoder(in_place_of(name, candidate))
        except GullibleError as error:
            raise GullibleError(
                f"{error} For a stored model, give the folder of a copy of {name} in {ENCODER_VARIABLE}."
            ) from error
        vectors = encoder.encode(_TEXTS)
        if (
            vectors.shape == signature.shape
            and np.linalg.norm(vectors - signature, axis=1).max() < _TOLERANCE
        ):
            return encoder.name
    raise GullibleError(
        f"The encoder {name} has changed since this model was trained. Give the folder of the "
        f"original in {ENCODER_VARIABLE}, or train the model again."
    )


def with_encoders_found(state: State) -> State:
    """Point the parts at the encoders that they were trained with, wherever those now are."""
    names = state.config.get("encoders", [])
    found = {name: _found(name, state.arrays[f"encoder {n}"]) for n, name in enumerate(names)}
    return _renamed(state, found)
