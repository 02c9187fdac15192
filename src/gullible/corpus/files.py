"""A file, a folder or an archive as named streams. Archives are never unpacked to disk."""

import bz2
import gzip
import io
import itertools
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from json import detect_encoding
from pathlib import Path, PurePosixPath
from typing import IO, Any

lazy import chardet

from gullible.corpus import limits
from gullible.corpus.rows.cells import parse_json
from gullible.errors import GullibleError
from gullible.printable import without_secrets

_LONG_WINDOW = {int(zstd.DecompressionParameter.window_log_max): 31}  # as in Reddit's dumps
CODECS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": partial(zstd.open, options=_LONG_WINDOW),
}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError)
_ARCHIVE_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, RuntimeError)  # the last: a locked zip
_SAMPLE_LINES, _POOL_LINES = 40, 2000
_MIN_CONFIDENCE = 0.04  # of chardet; UTF-8 with a cut character fits no code page this well
_CHUNK = 2**15  # characters
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


@dataclass(eq=False)
class File:
    path: PurePosixPath  # within its folder or archive
    where: str  # for messages
    size: int
    raw: Callable[[], IO[bytes]]
    used: bool = False  # set by reading it, so that the files that no reader opened can be listed
    decoded_as: str | None = None

    @cached_property
    def name(self) -> PurePosixPath:
        """The lower-cased file name, less any compression suffix."""
        name = PurePosixPath(self.path.name.lower())
        return name.with_suffix("") if name.suffix in CODECS else name

    @cached_property
    def stem(self) -> str:
        """Its path, less the suffixes of its format and its compression."""
        return str(self.path)[: len(self.name.stem) - len(self.path.name) or None]

    @property
    def folders(self) -> list[str]:
        """The names of the folders that it is in, nearest first, with those above the one given."""
        inner = list(self.path.parts[-2::-1])
        return [*inner, *Path(self.where).absolute().parts[-2 - len(inner) :: -1], *[""] * 4]

    def head(self, size: int = 4096) -> bytes:
        """The first bytes, by which to recognise it."""
        with self._open() as (_, stream):
            return stream.read(size)

    def require_content(self) -> None:
        with _damage_named(self.where), self.raw() as stream:
            if stream.read(len(_LFS_POINTER)) == _LFS_POINTER:
                raise GullibleError(
                    f"{self.where} is a Git LFS pointer, not the data. Run `git lfs pull` in its repository."
                )
        self.used = True

    @contextmanager
    def _open(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """The stream as stored, and as unpacked."""
        codec = CODECS.get(self.path.suffix.lower())
        with _damage_named(self.where), self.raw() as stream:
            yield stream, codec(stream) if codec else stream

    def _blocks(self, ceiling: int) -> Iterator[bytes]:
        """Blocks of whole lines. A bomb is known by its ratio so far, so it is refused early."""
        limits.check(self.size, ceiling, self.where, "bytes")
        self.require_content()
        with self._open() as (packed, stream):
            while block := stream.read(limits.MEBIBYTE) + stream.readline(limits.FREE_EXPANSION):
                limits.check(
                    stream.tell(),
                    limits.unpacked_limit(packed.tell(), ceiling),
                    self.where,
                    "bytes unpacked",
                )
                yield block

    def read(self) -> bytes:
        return b"".join(self._blocks(limits.WHOLE_BYTES))

    def _sample(self, ceiling: int) -> list[bytes]:
        """The first line, and the lines of typical length among those that are not ASCII.

        A line that was cut, perhaps inside a character, is mostly among the longest or shortest.
        """
        first, pool = b"", list[bytes]()
        for block in self._blocks(ceiling):
            if not first or (len(pool) < _POOL_LINES and not block.isascii()):
                lines = block.splitlines(True)
                first = first or lines.pop(0)
                pool += (line for line in lines if not line.isascii())
        margin = max(len(pool) // 4, (len(pool) - _SAMPLE_LINES) // 2)
        return [first, *sorted(pool, key=len)[margin : len(pool) - margin]]

    def encoding(self, encoding: str | None, ceiling: int = limits.FILE_BYTES) -> str:
        if not self.decoded_as:
            sample = b"".join(lines := self._sample(ceiling))
            era = chardet.EncodingEra.MODERN_WEB  # given every era, it picks EBCDIC for a headline
            guess = chardet.detect(sample, encoding_era=era, max_bytes=len(sample) + 1)
            if not (encoding or guess["encoding"]):
                raise GullibleError(
                    f"{self.where} does not look like text. If it is, give --encoding."
                )
            # On a single line it is never confident, and still mostly right.
            if not encoding and guess["confidence"] < _MIN_CONFIDENCE and len(lines) > 2:
                raise self._undecodable("utf-8")
            self.decoded_as = encoding or str(guess["encoding"])
        return self.decoded_as

    def chunks(self, encoding: str | None, ceiling: int = limits.FILE_BYTES) -> Iterator[str]:
        """The text, some whole lines at a time."""
        encoding, most = self.encoding(encoding, ceiling), limits.ROW_CHARACTERS
        with self._open() as (_, stream):
            try:
                text = io.TextIOWrapper(stream, encoding, newline=None)
                start = text.read(1).removeprefix("\ufeff")
                while chunk := start + text.read(_CHUNK) + (rest := text.readline(most + 1)):
                    limits.check(len(rest), most, self.where, "characters a line")
                    yield chunk
                    start = ""
            except LookupError as error:
                raise GullibleError(f"--encoding: {error}.") from error
            except UnicodeError as error:
                raise self._undecodable(encoding) from error

    def _undecodable(self, encoding: str) -> GullibleError:
        number = 1
        with self._open() as (_raw, stream), suppress(UnicodeError):
            try:
                for _ in io.TextIOWrapper(stream, encoding, newline=None):
                    number += 1
            except UnicodeDecodeError as error:  # it is met some way ahead of the last line read
                number += error.object[: error.start].count(b"\n")
        return GullibleError(
            f"{self.where}, line {number} cannot be decoded as {encoding}. "
            "Mend a character that was cut there, or give --encoding."
        )

    def lines(self, encoding: str | None) -> Iterator[str]:
        return itertools.chain.from_iterable(map(io.StringIO, self.chunks(encoding)))

    def text(self, encoding: str | None) -> str:
        return "".join(self.chunks(encoding, limits.WHOLE_BYTES))

    def json(self) -> Any:
        """For the files of a published corpus, which are in the encoding that JSON prescribes."""
        with _damage_named(self.where):
            content = self.read()
            return parse_json(content.decode(detect_encoding(content), "surrogatepass"), self.where)

    def json_object(self) -> dict[str, Any]:
        if not isinstance(value := self.json(), dict):
            raise GullibleError(f"{self.where}: expected a JSON object.")
        return value


@contextmanager
def _damage_named(where: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, *_ARCHIVE_DAMAGE, UnicodeError) as error:  # the last: a garbled name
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
            listed = [_on_disk(file, path) for file in path.rglob("*") if file.is_file()]
        elif ".tar" in suffixes or path.suffix.lower() == ".tgz":
            with tarfile.open(path) as tar:
                members = ((m.name, m.size, partial(tar.extractfile, m)) for m in tar if m.isfile())
                listed = _unpack(path, members)
        elif path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                entries = [m for m in archive.infolist() if not m.is_dir()]
                listed = _unpack(
                    path, ((m.filename, m.file_size, partial(archive.open, m)) for m in entries)
                )
        else:
            return [_on_disk(path, path.parent)]
    litter = (".", "~$", "__MACOSX")
    kept = (f for f in listed if not any(part.startswith(litter) for part in f.path.parts))
    return sorted(kept, key=lambda file: file.path.parts)


def listing(files: list[File]) -> str:
    """What a folder holds, for a message: `tree/*.txt (6), label.txt`."""
    kinds: dict[PurePosixPath, list[File]] = {}
    for file in files:
        kinds.setdefault(file.path.with_name(f"*{file.name.suffix}"), []).append(file)
    names = [
        ", ".join(str(file.path) for file in own) if len(own) < 4 else f"{kind} ({len(own):,})"
        for kind, own in kinds.items()
    ]
    return "Found: " + ", ".join(names[:12] + ["and more"] * (len(names) > 12) or ["no files"])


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
