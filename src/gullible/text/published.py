"""An encoder of the user's choice, run by sentence-transformers as its authors published it."""

from gullible.text.encoder import ENGLISH, MULTILINGUAL
from gullible.text.pretrained import WITH_MODULES, locate


def as_published(name: str) -> str:
    """The name under which to train with this encoder, and to store it.

    A bare name means the mean of the token vectors, which is also what our two defaults compute.
    """
    if name in (ENGLISH, MULTILINGUAL) or not (locate(name) / "modules.json").is_file():
        return name
    return WITH_MODULES + name.removeprefix(WITH_MODULES)


def in_place_of(stored: str, copy: str) -> str:
    """The name of a copy of a stored model's encoder, run in the same way."""
    return WITH_MODULES * stored.startswith(WITH_MODULES) + copy.removeprefix(WITH_MODULES)
