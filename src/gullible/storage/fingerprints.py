"""Short digests that say whether two things are the same."""

import hashlib
import json
from functools import cache
from pathlib import Path


def fingerprint(*parts: object) -> str:
    """A digest of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def file_fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_fingerprint(folder: Path, portable: bool = False) -> str:
    """A digest of the files directly in a folder.

    Large ones count by size and time of change, unless it must be `portable` between machines.
    """
    return fingerprint(
        [
            (
                file.name,
                file_fingerprint(file)
                if portable or stat.st_size < 2**24
                else (stat.st_size, stat.st_mtime_ns),
            )
            for file in sorted(folder.iterdir())
            if file.is_file() and (stat := file.stat())
        ]
    )


@cache
def code_fingerprint(pattern: str = "**/*.py") -> str:
    """A digest of Gullible's own source, which changes with any upgrade whatever its version says."""
    files = sorted(Path(__file__).parents[1].glob(pattern))
    return fingerprint([file_fingerprint(file) for file in files])
