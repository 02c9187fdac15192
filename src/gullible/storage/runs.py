"""A run folder: claimed by one piece of work, resumable, and never left half-replaced."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gullible.errors import GullibleError
from gullible.storage.files import is_draft, remove, to_json, writing
from gullible.storage.folders import FORMAT_VERSION, claim
from gullible.storage.store import Store

REPORT = "report.json"
_WORK = ".partial-work"
_PACKAGES = ("gullible", "torch", "numpy", "scikit-learn", "transformers")


@dataclass(frozen=True)
class Checkpoints:
    """Finished pieces of one run, as JSON by name."""

    store: Store | None = None
    key: str = ""

    def get(self, name: str) -> Any:
        key = f"{self.key} {name}".encode()
        found = self.store.get([key]) if self.store else {}
        return json.loads(found[key]) if found else None

    def put(self, name: str, value: Any) -> Any:
        """Returns the value as `get` will, so that a resumed run cannot differ from a whole one."""
        text = to_json(value)
        if self.store:
            self.store.put({f"{self.key} {name}".encode(): text.encode()})
        return json.loads(text)


@dataclass(frozen=True)
class Run:
    folder: Path | None
    key: str
    checkpoints: Checkpoints

    def finish(self, report: Mapping[str, Any], files: Mapping[str, str]) -> None:
        """Write everything aside first, so that a full disk cannot cost an earlier result."""
        if self.folder is None:
            return
        head = {
            "format_version": FORMAT_VERSION,
            "key": self.key,
            "versions": {p: version(p) for p in _PACKAGES},
        }
        staged = {REPORT: to_json(head | dict(report), indent=1) + "\n", **files}
        with writing(self.folder):
            for name, text in staged.items():
                (self.folder / _WORK / name).write_text(text, encoding="utf-8", errors="replace")
            for name in staged:
                (self.folder / _WORK / name).replace(self.folder / name)
            for path in filter(is_draft, list(self.folder.iterdir())):
                remove(path)


@contextmanager
def open_run(folder: Path | None, key: str, force: bool, checkpoint: bool = True) -> Iterator[Run]:
    """`key` is a hash of everything that affects the result; checkpoints are good for it alone."""
    if folder is None:
        yield Run(None, key, Checkpoints())
        return
    claim(folder, REPORT, key, force)
    work = folder / _WORK
    with writing(folder):
        work.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(work / "lock", timeout=0):
            yield Run(
                folder, key, Checkpoints(Store(work / "pieces.sqlite") if checkpoint else None, key)
            )
    except Timeout:
        raise GullibleError(f"Another command is writing to {folder}.") from None
