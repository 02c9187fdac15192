"""Stored objects: a JSON manifest with a format version, and arrays in safetensors."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from gullible.errors import GullibleError
from gullible.storage.files import DRAFT, is_draft, remove, to_json, write_bytes
from gullible.storage.fingerprints import file_fingerprint, fingerprint
from gullible.storage.outputs import taken

FORMAT_VERSION = 2  # it only adds to version 1, which opens as it is
MANIFEST = "model.json"
_WEIGHTS = re.compile(r"weights-([0-9a-f]{16})\.safetensors")


@dataclass(frozen=True)
class State:
    """All that an object needs to be rebuilt: JSON values, arrays, and the states of its parts."""

    type: str
    config: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    parts: dict[str, State] = field(default_factory=dict)

    def _flatten(self, prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
        arrays.update(
            {
                prefix + name: np.require(array, requirements="C")
                for name, array in self.arrays.items()
            }
        )
        parts = {
            name: part._flatten(f"{prefix}{name}/", arrays) for name, part in self.parts.items()
        }
        return {
            "type": self.type,
            "config": self.config,
            "arrays": list(self.arrays),
            "parts": parts,
        }

    def pack(self) -> tuple[dict[str, Any], bytes]:
        arrays: dict[str, np.ndarray] = {}
        tree = json.loads(to_json(self._flatten("", arrays)))
        weights = save(arrays)
        digest = hashlib.sha256(weights).hexdigest()
        manifest = {
            "format_version": FORMAT_VERSION,
            "weights": f"weights-{digest[:16]}.safetensors",
        }
        return manifest | {"fingerprint": fingerprint(tree, digest), "model": tree}, weights

    @property
    def fingerprint(self) -> str:
        return str(self.pack()[0]["fingerprint"])


def _unflatten(tree: dict[str, Any], prefix: str, arrays: dict[str, np.ndarray]) -> State:
    parts = {
        name: _unflatten(part, f"{prefix}{name}/", arrays) for name, part in tree["parts"].items()
    }
    return State(
        tree["type"],
        tree["config"],
        {name: arrays[prefix + name] for name in tree["arrays"]},
        parts,
    )


def state_files(state: State) -> dict[str, bytes]:
    """The files of its folder, the manifest last."""
    manifest, weights = state.pack()
    return {manifest["weights"]: weights, MANIFEST: to_json(manifest).encode()}


def stored_manifest(path: Path) -> dict[str, Any]:
    """Empty where there is none that can be read."""
    try:
        return read_manifest(path)
    except GullibleError:
        return {}


def write_state(folder: Path, state: State) -> None:
    """Weights go in under a new name and the manifest last, so an earlier state is whole until then.

    The caller holds a lock on the folder.
    """
    files, earlier = state_files(state), str(stored_manifest(folder / MANIFEST).get("weights"))
    for name, content in files.items():
        write_bytes(folder / name, content)
    if earlier not in files and _WEIGHTS.fullmatch(earlier):
        remove(folder / earlier)
    for draft in folder.glob(f"{DRAFT}weights-*"):
        remove(draft)


def read_manifest(path: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        version = int(manifest["format_version"])
    except FileNotFoundError:
        raise GullibleError(f"{path.parent} has no {path.name}.") from None
    except NotADirectoryError:
        raise GullibleError(f"{path.parent} is a file. Give the folder that holds it.") from None
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise GullibleError(f"{path} is damaged: {error}") from error
    if version > FORMAT_VERSION:
        raise GullibleError(f"{path} has format version {version}. Upgrade Gullible to open it.")
    return manifest


def read_state(folder: Path) -> State:
    manifest = read_manifest(folder / MANIFEST)
    path = folder / Path(str(manifest.get("weights"))).name
    try:
        weights = path.read_bytes()
    except OSError as error:
        raise GullibleError(f"{path} cannot be read: {error.strerror}.") from error
    digest = hashlib.sha256(weights).hexdigest()
    if digest[:16] not in path.name:
        raise GullibleError(f"{path} is damaged: it does not match its checksum.")
    if fingerprint(manifest.get("model"), digest) != manifest.get("fingerprint"):
        raise GullibleError(f"{folder / MANIFEST} is damaged: it does not match its checksum.")
    return _unflatten(manifest["model"], "", load(weights))


def _is_left_over(path: Path) -> bool:
    """What a kill leaves: a draft, or weights whose manifest was not yet written."""
    named = _WEIGHTS.fullmatch(path.name)
    return is_draft(path) or bool(named and file_fingerprint(path).startswith(named[1]))


def claim_model_folder(folder: Path, key: str, force: bool, state: State | None = None) -> None:
    """Unless forced, refuse a folder that holds anything but this same piece of work.

    `key` hashes what was asked, so that it can be checked before the work; `state` is what came of it.
    """
    if force or not folder.exists():
        return
    if (folder / MANIFEST).exists():
        stored = read_manifest(folder / MANIFEST)
        if key != stored.get("model", {}).get("config", {}).get("key") or (
            state and state.fingerprint != stored.get("fingerprint")
        ):
            raise taken(folder, "holds a result from other data, another model or other settings")
    elif not all(map(_is_left_over, folder.iterdir())):
        raise GullibleError(
            f"{folder} is not empty. Choose another --out, or give --force to write into it."
        )
