"""An encoder of the user's choice, run by sentence-transformers as its authors published it."""

from pathlib import Path

from gullible.storage.fingerprints import file_fingerprint
from gullible.text.encoder import ENGLISH, MULTILINGUAL
from gullible.text.pretrained import WITH_MODULES, locate

# The SHA-256 of our two defaults' weights, by their size: a copy of one is run as the original is.
_DEFAULT_WEIGHTS = {
    90_868_376: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    470_641_600: "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
}


def _is_copy_of_default(folder: Path) -> bool:
    weights = folder / "model.safetensors"
    expected = weights.is_file() and _DEFAULT_WEIGHTS.get(weights.stat().st_size)
    return bool(expected) and file_fingerprint(weights) == expected


def as_published(name: str) -> str:
    """The name under which to train with this encoder, and to store it.

    A bare name means the mean of the token vectors, which is also what our two defaults compute.
    """
    if name in (ENGLISH, MULTILINGUAL) or name.startswith(WITH_MODULES):
        return name
    folder = locate(name)
    has_own = (folder / "modules.json").is_file() and not _is_copy_of_default(folder)
    return WITH_MODULES + name if has_own else name


def in_place_of(stored: str, copy: str) -> str:
    """The name of a copy of a stored model's encoder, run in the same way."""
    return WITH_MODULES * stored.startswith(WITH_MODULES) + copy.removeprefix(WITH_MODULES)
