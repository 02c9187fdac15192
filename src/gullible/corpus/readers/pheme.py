"""Both PHEME releases: `<event>/<class>/<id>/{source-tweet[s],reactions}/*.json`."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any

from gullible.corpus.fields import Record
from gullible.corpus.files import File
from gullible.corpus.options import ReadOptions
from gullible.corpus.rows.cells import parse_json
from gullible.errors import GullibleError
from gullible.progress import note
from gullible.storage.cache import cache_folder

URL = "https://ndownloader.figshare.com/files/11767817"
CHECKSUM = "md5:11530d4c0c7127fc78bbc1e46f2498f8"
_SOURCES = ("source-tweet", "source-tweets")


def download() -> Path:
    """The nine-event release, fetched once. A file that fails its checksum is never kept."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    folder, name = cache_folder("data"), "PHEME_veracity.tar.bz2"
    if not (folder / name).exists():
        note(f"Downloading PHEME (47 MB) from {URL}")
    try:
        return Path(pooch.retrieve(URL, CHECKSUM, name, folder))
    except (OSError, ValueError) as error:
        raise GullibleError(
            f"PHEME could not be downloaded: {error}\nFetch {URL} yourself and give its path."
        ) from error


def recognises(files: list[File]) -> bool:
    return any(file.path.parent.name in _SOURCES for file in files)


def _tweet(file: File) -> dict[str, Any]:
    tweet = parse_json(file.read(), file.where)
    try:
        time = datetime.strptime(tweet["created_at"], "%a %b %d %H:%M:%S %z %Y")
        return {"id": str(tweet.get("id_str") or tweet["id"]), "text": tweet["text"], "time": time}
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
            "comments": [tweet["text"] for tweet in replies],
            "label": (folder.parent.name or above[2].name).removesuffix("s"),
            "event": event.removesuffix("-all-rnr-threads"),
        }
        yield Record(sources[0].where, source | cells)
