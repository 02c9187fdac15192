"""Writes that happen whole or not at all."""

import dataclasses
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gullible.errors import GullibleError, IncompleteError

DRAFT = ".gullible-draft-"  # what is so named is ours, and unfinished
NOT_IN_JSON = {"json": False}  # metadata for a field of a dataclass


def is_draft(path: Path) -> bool:
    return path.name.startswith(DRAFT)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    elif os.path.lexists(path):
        path.unlink()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the path in any failure to write it."""
    try:
        yield
    except (
        PermissionError,
        FileExistsError,
        IsADirectoryError,
        NotADirectoryError,
        FileNotFoundError,
    ) as error:
        raise GullibleError(f"Cannot write {path}: {error.strerror}.") from error
    except OSError as error:
        raise IncompleteError(
            f"Cannot write {path}: {error.strerror or error}. Run the command again once that is mended."
        ) from error


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a draft path, which takes the place of `path` if the block succeeds.

    The caller holds a lock on the path. A draft that a kill left has this name, and so is reused.
    """
    draft = path.parent / f"{DRAFT}{path.name[-200:]}"
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(path)
    finally:
        remove(draft)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as draft:
        draft.write_bytes(content)


def to_json(value: Any, indent: int | None = None) -> str:
    """JSON in ASCII, so that users' text is inert wherever the file is shown."""
    try:
        return json.dumps(value, indent=indent, allow_nan=False, default=_plain)
    except ValueError:  # a user's column may hold NaN or an infinity, which JSON writes as null
        finite = json.loads(json.dumps(value, default=_plain), parse_constant=lambda _: None)
        return json.dumps(finite, indent=indent)


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {
            f.name: getattr(value, f.name)
            for f in dataclasses.fields(value)
            if f.metadata.get("json", True)
        }
    return value.tolist() if hasattr(value, "tolist") else str(value)
