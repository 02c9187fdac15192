"""Where caches live, and work that is done once for each key."""

import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from gullible.errors import GullibleError
from gullible.progress import note
from gullible.storage.fingerprints import code_fingerprint, fingerprint
from gullible.storage.folders import State, read_state, write_state


@cache
def _temporary_cache(root: Path) -> tempfile.TemporaryDirectory[str]:
    note(f"The cache {root} cannot be written to, so nothing is kept from this command.")
    return tempfile.TemporaryDirectory(prefix="gullible-")


def cache_folder(name: str) -> Path:
    """A cache only saves time, so one that cannot be written to is replaced by a temporary one."""
    root = Path(os.environ.get("GULLIBLE_CACHE") or user_cache_path("gullible"))
    try:
        root.mkdir(parents=True, exist_ok=True, mode=0o700)  # what is learnt from users' text
        (root / name).mkdir(exist_ok=True)
        tempfile.TemporaryFile(dir=root / name).close()
    except OSError:
        root = Path(_temporary_cache(root).name)
        (root / name).mkdir(exist_ok=True)
    return root / name


def entry_for(name: str, key: object) -> Path:
    return cache_folder(name) / fingerprint(code_fingerprint(), key)


def read_entry(entry: Path) -> State | None:
    """In a cache, damage only means doing the work again."""
    try:
        return read_state(entry)
    except GullibleError:
        return None


def cached(name: str, key: object, build: Callable[[], State]) -> State:
    """Build a state once for each key, however many processes ask."""
    entry = entry_for(name, key)
    with FileLock(entry.with_suffix(".lock")):
        if (state := read_entry(entry)) is None:
            write_state(entry, build())
    return state or read_state(entry)
