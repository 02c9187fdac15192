"""Locks and checks on output paths: none replaces an input, and each has one writer at a time."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gullible.errors import GullibleError
from gullible.storage.files import DRAFT, writing

WORK = f"{DRAFT}work"  # in an output folder: its lock, and whatever is unfinished


def require_apart(
    targets: Iterable[Path], inputs: Collection[Path], ours: Collection[Path] = ()
) -> None:
    """Refuse to replace an input, or a file in an input folder that is not recorded as `ours`."""
    folders = {path.resolve() for path in inputs if path.is_dir()}
    for target in filter(Path.exists, targets):
        inside = target not in ours and not folders.isdisjoint(target.resolve().parents)
        if inside or any(path.exists() and path.samefile(target) for path in inputs):
            raise GullibleError(
                f"{target} is an input, which is never overwritten. Choose another --out."
            )


@contextmanager
def _locked(path: Path, work: Path) -> Iterator[None]:
    """Afterwards, any folder that was made here and is still empty is removed."""
    made = [work, *(folder for folder in work.parents if not folder.exists())]
    lock = FileLock(work / "lock", timeout=0)
    with writing(path):
        work.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise GullibleError(f"Another command is writing to {path}.") from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows removes it on release instead
            (work / "lock").unlink()
        lock.release()
        with suppress(OSError):
            for folder in made:
                folder.rmdir()


@contextmanager
def reserved_file(path: Path | None, inputs: Collection[Path]) -> Iterator[None]:
    """Hold an output file from before the work until it is written."""
    if path is None:
        yield
        return
    require_apart([path], inputs)
    with _locked(path, path.parent / f"{WORK}-{path.name[-200:]}"):
        yield


@contextmanager
def reserved_folder(folder: Path | None) -> Iterator[None]:
    if folder is None:
        yield
        return
    if folder.exists() and not folder.is_dir():
        raise GullibleError(f"{folder} is a file; --out takes a folder here.")
    with _locked(folder, folder / WORK):
        yield


def taken(path: Path, what: str) -> GullibleError:
    return GullibleError(f"{path} {what}. Choose another --out, or give --force to replace it.")
