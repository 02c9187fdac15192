"""One reader for each layout of files. The first that recognises the files reads them."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Protocol

from gullible.corpus.fields import Record
from gullible.corpus.files import File
from gullible.corpus.notes import Notes
from gullible.corpus.options import ReadOptions
from gullible.corpus.readers import (
    class_folders,
    fakenewsnet,
    liar,
    pan,
    pheme,
    rumoureval,
    tables,
    twitter15,
    weibo_ced,
)
from gullible.plugins import plugins


class Reader(Protocol):
    """A module with these two functions. `read` adds to `notes` what a user should know."""

    def recognises(self, files: list[File]) -> bool: ...

    def read(self, files: list[File], options: ReadOptions, notes: Notes) -> Iterator[Record]: ...


READERS: dict[str, Reader] = {
    "PHEME release": pheme,
    "RumourEval": rumoureval,
    "Twitter15/16": twitter15,
    "Weibo CED": weibo_ced,
    "LIAR": liar,
    "FakeNewsNet folders": fakenewsnet,
    "PAN 2020 accounts": pan,
    "a folder for each class": class_folders,
    "table": tables,
}


def readers() -> Iterator[tuple[str, Reader]]:
    """Plug-ins come first, since they know a layout that a general reader might misread."""
    for name, where in plugins("readers", READERS).items():
        yield name, resolve_name(where)
    yield from READERS.items()
