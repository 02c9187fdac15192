"""A store of bytes that several processes can share."""

import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from gullible.batches import batches
from gullible.errors import IncompleteError

_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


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
