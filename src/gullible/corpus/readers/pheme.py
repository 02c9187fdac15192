"""Both PHEME releases: `<event>/<class>/<id>/{source-tweet[s],reactions}/*.json`."""

import hashlib
import sys
from collections import defaultdict
from collections.abc import Container, Iterator
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any

from filelock import FileLock

from gullible.corpus.fields import Record
from gullible.corpus.files import File
from gullible.corpus.options import ReadOptions
from gullible.corpus.rows.cells import parse_json
from gullible.errors import GullibleError
from gullible.progress import note
from gullible.storage.cache import cache_folder
from gullible.storage.files import write_bytes

URL = "https://ndownloader.figshare.com/files/11767817"
CHECKSUM = "11530d4c0c7127fc78bbc1e46f2498f8"
_SOURCES = ("source-tweet", "source-tweets")


def download() -> Path:
    """The nine-event release, fetched once. A file that fails its checksum is never kept."""
    import httpx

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


def recognises(files: list[File]) -> bool:
    return any(file.path.parent.name in _SOURCES for file in files)


def _scalars(cells: dict[str, Any], skipped: Container[str] = ()) -> dict[str, Any]:
    """A tweet's nested parts are most of its size, and only repeat its text."""
    kept = (name for name, cell in cells.items() if isinstance(cell, str | int | float))
    return {sys.intern(name): cells[name] for name in kept if name not in skipped}


def _tweet(file: File) -> dict[str, Any]:
    tweet = parse_json(file.read(), file.where)
    try:
        time = datetime.strptime(tweet["created_at"], "%a %b %d %H:%M:%S %z %Y")
        cells = {"id": str(tweet.get("id_str") or tweet["id"]), "text": tweet["text"], "time": time}
        extra = _scalars(tweet, skipped=("id", "id_str", "text", "created_at"))
        if isinstance(tweet.get("user"), dict):
            extra["user"] = _scalars(tweet["user"])
        return cells | {"extra": extra}
    except (KeyError, TypeError, ValueError) as error:
        raise GullibleError(
            f"{file.where}: not a tweet with an id, a text and a date ({error})."
        ) from error


def read(files: list[File], options: ReadOptions, notes: list[str]) -> Iterator[Record]:
    threads: dict[PurePosixPath, list[File]] = defaultdict(list)
    for file in files:
        if file.path.suffix == ".json" and file.path.parent.name in (*_SOURCES, "reactions"):
            threads[file.path.parent.parent].append(file)
    for folder, members in threads.items():
        sources = [file for file in members if file.path.parent.name in _SOURCES]
        if len(sources) != 1:
            raise GullibleError(f"{members[0].where}: its thread has {len(sources)} source tweets.")
        source = _tweet(sources[0])
        # Some threads repeat the source among its own reactions.
        replies = [
            tweet
            for file in members
            if file is not sources[0] and (tweet := _tweet(file))["id"] != source["id"]
        ]
        replies.sort(key=lambda tweet: (tweet["time"], tweet["id"]))
        above = Path(sources[0].where).absolute().parents  # also when given one event's folder
        event = folder.parent.parent.name or above[3].name
        cells = {
            "comments": [
                tweet | {"parent": tweet["extra"].get("in_reply_to_status_id")} for tweet in replies
            ],
            "label": (folder.parent.name or above[2].name).removesuffix("s"),
            "event": event.removesuffix("-all-rnr-threads"),
        }
        yield Record(sources[0].where, source | cells)
