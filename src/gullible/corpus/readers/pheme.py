"""Both PHEME releases: `<event>/<class>/<id>/{source-tweet[s],reactions}/*.json`."""

import hashlib
import sys
from collections import defaultdict
from collections.abc import Container, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from filelock import FileLock
lazy import httpx

from gullible.corpus.fields import Record
from gullible.corpus.files import File
from gullible.corpus.notes import Notes
from gullible.corpus.options import ReadOptions
from gullible.corpus.rows.envelopes import rows_in
from gullible.errors import GullibleError
from gullible.progress import note
from gullible.storage.cache import cache_folder
from gullible.storage.files import write_bytes

URL = "https://ndownloader.figshare.com/files/11767817"
CHECKSUM = "11530d4c0c7127fc78bbc1e46f2498f8"
_FIELDS = ("id", "text", "full_text", "title", "selftext", "created_at", "created_utc")
_CLASSES = ("rumours", "non-rumours")
_SOURCES = ("source-tweet", "source-tweets")


def download() -> Path:
    """The nine-event release, fetched once. A file that fails its checksum is never kept."""
    path = cache_folder("data") / "PHEME_veracity.tar.bz2"
    with FileLock(cache_folder("locks") / "pheme"):
        if not path.exists():
            note(f"Downloading PHEME (47 MB) from {URL}")
            try:
                content = (
                    httpx.get(URL, follow_redirects=True, timeout=60).raise_for_status().content
                )
                if hashlib.md5(content, usedforsecurity=False).hexdigest() != CHECKSUM:
                    raise ValueError("it does not match its checksum")
            except (httpx.HTTPError, ValueError) as error:
                raise GullibleError(
                    f"PHEME could not be downloaded: {error}\nFetch {URL} yourself and give its path."
                ) from error
            write_bytes(path, content)
    return path


def is_source(file: File) -> bool:
    return file.path.parent.name in _SOURCES and file.name.suffix == ".json"


def recognises(files: list[File]) -> bool:
    return any(is_source(file) and file.folders[2] in _CLASSES for file in files)


def _scalars(cells: dict[str, Any], skipped: Container[str] = ()) -> dict[str, Any]:
    """A tweet's nested parts are most of its size, and only repeat its text."""
    kept = (name for name, cell in cells.items() if isinstance(cell, str | int | float))
    return {sys.intern(name): cells[name] for name in kept if name not in skipped}


def _post(file: File) -> dict[str, Any]:
    """A tweet; or, in RumourEval 2019, a Reddit post or comment."""
    post = next(rows_in(file.json()), None)
    if not isinstance(post, dict):
        raise GullibleError(f"{file.where}: expected a JSON object.")
    nested = {"user": _scalars(post["user"])} if isinstance(post.get("user"), dict) else {}
    cells = _scalars(post, skipped=("id_str",)) | nested
    return cells | {"id": str(post.get("id_str") or post.get("id") or file.path.stem)}


def thread_folders(files: list[File]) -> Iterator[tuple[File, dict[str, Any]]]:
    """Each source file, with the cells of its thread."""
    threads: dict[PurePosixPath, list[File]] = defaultdict(list)
    for file in files:
        folder = file.path.parent
        if file.name.suffix == ".json" and folder.name in (*_SOURCES, "reactions", "replies"):
            threads[folder.parent].append(file)
    for members in threads.values():
        sources = list(filter(is_source, members))
        if len(sources) != 1:
            raise GullibleError(f"{members[0].where}: its thread has {len(sources)} source tweets.")
        source, replies = _post(sources[0]), (_post(f) for f in members if f is not sources[0])
        # Some threads repeat the source among its own reactions.
        comments = sorted((r for r in replies if r["id"] != source["id"]), key=lambda r: r["id"])
        extra = {name: source.pop(name) for name in list(source) if name not in _FIELDS}
        yield sources[0], source | {"comments": comments, "extra": extra}


def read(files: list[File], options: ReadOptions, notes: Notes) -> Iterator[Record]:
    for file, cells in thread_folders(files):
        _, _, label, event, *_ = file.folders
        cells["label"] = label.removesuffix("s") if label in _CLASSES else None
        yield Record(file.where, cells | {"event": event.removesuffix("-all-rnr-threads")})
