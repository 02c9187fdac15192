"""Short digests that say whether two things are the same."""

import hashlib
import json
from pathlib import Path


def fingerprint(*parts: object) -> str:
    """A digest of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def file_fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_fingerprint(folder: Path) -> str:
    """A digest of the files directly in a folder. Large ones count by size and time of change."""
    return fingerprint(
        [
            (
                file.name,
                file_fingerprint(file)
                if stat.st_size < 2**24
                else (stat.st_size, stat.st_mtime_ns),
            )
            for file in sorted(folder.iterdir())
            if file.is_file() and (stat := file.stat())
        ]
    )
