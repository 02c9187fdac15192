"""Where caches live, and a store of bytes that several processes can share."""

import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from gullible.batches import batches
from gullible.errors import GullibleError, IncompleteError
from gullible.storage.files import writing
from gullible.storage.fingerprints import fingerprint
from gullible.storage.folders import State, read_state, write_state

_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def cache_folder(name: str) -> Path:
    root = Path(os.environ.get("GULLIBLE_CACHE") or user_cache_path("gullible"))
    with writing(root):
        root.mkdir(parents=True, exist_ok=True, mode=0o700)  # what is learnt from users' text
        (root / name).mkdir(exist_ok=True)
    return root / name


def entry_for(name: str, key: object) -> Path:
    return cache_folder(name) / fingerprint(version("gullible"), key)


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


class Store:
    """Checksummed values by key, in SQLite. Whatever is damaged reads as absent."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=120)) as db, db:
                yield db
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode not in _DAMAGED:
                raise IncompleteError(f"Cannot use {self.path}: {error}.") from error
            self.path.unlink(missing_ok=True)

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found = {}
        with self._transaction() as db:
            if db.execute("SELECT 1 FROM sqlite_master").fetchone():
                for part in batches(keys, 500):
                    query = f"SELECT * FROM store WHERE key IN ({','.join('?' * len(part))})"
                    for key, value, checksum in db.execute(query, part):
                        if isinstance(value, bytes) and zlib.crc32(key + value) == checksum:
                            found[key] = value
        return found

    def put(self, values: Mapping[bytes, bytes]) -> None:
        rows = [(key, value, zlib.crc32(key + value)) for key, value in values.items()]
        with self._transaction() as db:
            db.execute("PRAGMA synchronous = OFF")  # the checksums catch a torn write
            db.execute("CREATE TABLE IF NOT EXISTS store (key BLOB PRIMARY KEY, value, checksum)")
            db.executemany("INSERT OR REPLACE INTO store VALUES (?, ?, ?)", rows)
