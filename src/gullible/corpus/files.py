"""A file, a folder or an archive as named streams. Archives are never unpacked to disk."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from gullible.corpus import limits
from gullible.errors import GullibleError
from gullible.printable import without_secrets

CODECS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile)
# What spreadsheets save. Offered every code page there is, detection picks EBCDIC for a headline.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252", "iso8859-1", "cp1250", "cp1251"]
_ENCODINGS += ["cp1253", "cp1255", "cp1256", "cp932", "cp949", "gb18030"]
_SAMPLE_BYTES = 100_000


@dataclass(frozen=True)
class File:
    path: PurePosixPath  # within its folder or archive
    where: str  # for messages
    size: int
    raw: Callable[[], IO[bytes]]

    @property
    def name(self) -> PurePosixPath:
        """The lower-cased file name, less any compression suffix."""
        name = PurePosixPath(self.path.name.lower())
        return name.with_suffix("") if name.suffix in CODECS else name

    @contextmanager
    def _open(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """The stream as stored, and as unpacked."""
        codec = CODECS.get(self.path.suffix.lower())
        with _damage_named(self.where), self.raw() as stream:
            yield stream, codec(stream) if codec else stream

    def _blocks(self, ceiling: int) -> Iterator[bytes]:
        """Blocks of whole lines. A bomb is known by its ratio so far, so it is refused early."""
        limits.check(self.size, ceiling, self.where, "bytes")
        with self._open() as (packed, stream):
            while block := stream.read(limits.MEBIBYTE) + stream.readline(limits.MEBIBYTE):
                limits.check(
                    stream.tell(),
                    limits.unpacked_limit(packed.tell(), ceiling),
                    self.where,
                    "bytes unpacked",
                )
                yield block

    def read(self) -> bytes:
        return b"".join(self._blocks(limits.WHOLE_BYTES))

    def _sample(self, ceiling: int) -> bytes:
        """The start of the file, and its first lines that could tell one encoding from another."""
        sample = b""
        for block in self._blocks(ceiling):
            start = 0 if sample else block.find(b"\n", 4096) + 1 or len(block)
            sample += block[:start]
            if len(sample) < _SAMPLE_BYTES and not block.isascii():
                sample += b"".join(
                    line for line in block[start:].splitlines(True) if not line.isascii()
                )
        return sample

    def encoding(self, encoding: str | None, ceiling: int = limits.FILE_BYTES) -> str:
        import chardet

        sample = self._sample(ceiling)
        encoding = encoding or chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
        if not encoding:
            raise GullibleError(f"{self.where} does not look like text. If it is, give --encoding.")
        return encoding

    def lines(self, encoding: str | None, ceiling: int = limits.FILE_BYTES) -> Iterator[str]:
        encoding = self.encoding(encoding, ceiling)
        with self._open() as (_, stream):
            try:
                text = io.TextIOWrapper(stream, encoding, newline=None)
                for number, line in enumerate(
                    iter(lambda: text.readline(limits.ROW_CHARACTERS + 1), "")
                ):
                    limits.check(len(line), limits.ROW_CHARACTERS, self.where, "characters a line")
                    yield line if number else line.removeprefix("\ufeff")
            except (UnicodeError, LookupError) as error:
                raise GullibleError(
                    f"{self.where} cannot be decoded as {encoding}. Save it as UTF-8, or give --encoding."
                ) from error

    def text(self, encoding: str | None) -> str:
        return "".join(self.lines(encoding, limits.WHOLE_BYTES))


@contextmanager
def _damage_named(where: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, RuntimeError, UnicodeError) as error:  # a locked zip, or a garbled name
        raise GullibleError(f"{where} cannot be read: {error}") from error


def list_files(path: Path) -> list[File]:
    """The files at a path, in name order, less hidden ones and what macOS and Office leave."""
    if not path.exists():
        raise GullibleError(
            f"{without_secrets(str(path)) if ':' in str(path) else path} does not exist."
        )
    suffixes = [suffix.lower() for suffix in path.suffixes[-2:]]
    with _damage_named(str(path)):
        if path.is_dir():
            found = [_on_disk(file, path) for file in path.rglob("*") if file.is_file()]
        elif ".tar" in suffixes or path.suffix.lower() == ".tgz":
            with tarfile.open(path) as tar:
                members = ((m.name, m.size, partial(tar.extractfile, m)) for m in tar if m.isfile())
                found = _unpack(path, members)
        elif path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                entries = [m for m in archive.infolist() if not m.is_dir()]
                found = _unpack(
                    path, ((m.filename, m.file_size, partial(archive.open, m)) for m in entries)
                )
        else:
            return [_on_disk(path, path.parent)]
    litter = (".", "~$", "__MACOSX")
    kept = (f for f in found if not any(part.startswith(litter) for part in f.path.parts))
    return sorted(kept, key=lambda file: file.path.parts)


def _on_disk(file: Path, root: Path) -> File:
    inner = PurePosixPath(*file.parts[len(root.parts) :])
    return File(inner, str(file), file.stat().st_size, lambda: file.open("rb"))


def _unpack(path: Path, members: Iterator[tuple[str, int, Callable[[], Any]]]) -> list[File]:
    limit, total = limits.unpacked_limit(path.stat().st_size, limits.WHOLE_BYTES), 0
    files: list[File] = []
    for name, size, opener in members:
        total += size
        limits.check(total, limit, str(path), "bytes unpacked")
        limits.check(len(files) + 1, limits.ARCHIVE_FILES, str(path), "files")
        inner = PurePosixPath(name.replace("\\", "/"))
        if inner.is_absolute() or ".." in inner.parts:
            raise GullibleError(f"{path} holds a path that leaves the archive: {name}")
        files.append(File(inner, f"{path}:{inner}", size, partial(io.BytesIO, opener().read(size))))
    return files
