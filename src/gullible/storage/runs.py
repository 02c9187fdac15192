"""A run folder: claimed by one piece of work, resumable, and never left half-replaced."""

import hashlib
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from gullible.errors import GullibleError
from gullible.progress import note
from gullible.storage.files import is_draft, remove, to_json, write_bytes, writing
from gullible.storage.fingerprints import code_fingerprint, file_fingerprint
from gullible.storage.folders import FORMAT_VERSION, MANIFEST, read_manifest, stored_manifest
from gullible.storage.outputs import WORK, require_apart, reserved_folder, taken
from gullible.storage.store import Store

REPORT = "report.json"
_RESULTS = (REPORT, "report.html", "examples.jsonl", "review-sheet.csv", "junit.xml", "summary.md")
_EXPORTS = ("tables/", "charts/")
_FOLDERS = ("model/", *_EXPORTS)
# Whatever a report lists, nothing outside these is ours.
_OUR_NAMES = re.compile(rf"({'|'.join(_FOLDERS)})?\w[\w.-]*")
_RECORD, _PIECES = "files.json", "pieces.sqlite"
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


def _versions() -> dict[str, str]:
    found = {}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found


class Run:
    """A run folder. It holds one whole result, or no `report.json`.

    Only files that are recorded as ours, by name and digest, are ever removed.
    """

    def __init__(self, folder: Path, force: bool, inputs: Collection[Path]) -> None:
        self.folder, self.force, self.inputs = folder, force, inputs
        self.work, self.key = folder / WORK, ""
        recorded = stored_manifest(self.work / _RECORD).get("files", {}) | self._recorded()
        self.ours = {
            name: digest
            for name, digest in recorded.items()
            if _OUR_NAMES.fullmatch(name)
            and (folder / name).is_file()
            and digest in (None, file_fingerprint(folder / name))
        }
        self._require_apart(_RESULTS)
        for path in (folder / name for name in _EXPORTS):
            if path.is_symlink() or path.is_file():
                raise GullibleError(f"{path} is in the way of a folder. Choose another --out.")

    def _recorded(self) -> dict[str, str | None]:
        """The files that the report lists, by digest. One from release 0.1.0 lists none, and owns the usual."""
        if not (report := stored_manifest(self.folder / REPORT)):
            return {}
        model = stored_manifest(self.folder / "model" / MANIFEST)
        names = ["report.html", "examples.jsonl"]
        if model.get("model", {}).get("config", {}).get("key") == report.get("key", ""):
            names += [f"model/{MANIFEST}", f"model/{model['weights']}"]
        files = report.get("files")
        return {REPORT: None} | (files if isinstance(files, dict) else dict.fromkeys(names))

    def _require_apart(self, names: Iterable[str]) -> None:
        ours = [self.folder / name for name in self.ours]
        require_apart([self.folder / name for name in names], self.inputs, ours)

    def _model_files(self) -> list[str]:
        return [name for name in self.ours if name.startswith("model/")]

    @property
    def reads_own_model(self) -> bool:
        """Whether the model that an earlier run left here is an input of this one."""
        paths = [self.folder / name for name in self._model_files()]
        return any(p.exists() and p.samefile(own) for p in self.inputs for own in paths)

    def _record(self, files: Mapping[str, str | None]) -> None:
        """So that they are known to be ours while there is no `report.json` to say so."""
        record = {"format_version": FORMAT_VERSION, "files": files}
        write_bytes(self.work / _RECORD, to_json(record).encode())

    def set_aside(self) -> None:
        """Take the earlier result out of sight. It is deleted only once a new one is whole."""
        results = [name for name in _RESULTS if name in self.ours]
        if results := results + [name for name in self.ours if name.startswith(_EXPORTS)]:
            self._record(self.ours)
            for name in results:
                (self.folder / name).replace(self.work / f"earlier-{name.replace('/', '-')}")
                del self.ours[name]
            self._remove_empty(_EXPORTS)

    def _remove_empty(self, folders: Iterable[str]) -> None:
        for name in folders:
            with suppress(OSError):
                (self.folder / name).rmdir()

    def claim(self, key: str, resume: bool = True) -> Checkpoints:
        """`key` is a hash of everything that affects the result; checkpoints are good for it alone."""
        self.key = key
        self._remove_empty(_EXPORTS)  # as a kill may leave them
        if (self.folder / REPORT).exists():
            if not self.force and key != read_manifest(self.folder / REPORT).get("key"):
                raise taken(
                    self.folder, "holds a result from other data, another model or other settings"
                )
        elif not self.force and not {name.partition("/")[0] for name in self.ours}.issuperset(
            path.name for path in self.folder.iterdir() if not is_draft(path)
        ):
            raise GullibleError(
                f"{self.folder} is not empty. Choose another --out, or give --force to write into it."
            )
        return Checkpoints(
            Store(self.work / _PIECES) if resume else None, f"{key} {code_fingerprint()}"
        )

    def finish(self, report: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
        """Everything is written aside first. Then the old result goes, and `report.json` comes last."""
        digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        kept = {name: self.ours[name] for name in self._model_files() if self.reads_own_model}
        self._require_apart(files)
        for name in files.keys() - self.ours.keys():
            if (self.folder / name).exists() and not self.force:
                raise taken(self.folder / name, "was changed, or is not Gullible's")
        head = {"format_version": FORMAT_VERSION, "key": self.key, "versions": _versions()}
        text = to_json(head | {"files": kept | digests} | dict(report), indent=1) + "\n"
        staged = {name: self.work / f"new-{n}" for n, name in enumerate([*files, REPORT])}
        with writing(self.folder):
            try:
                for name, path in staged.items():
                    write_bytes(path, files.get(name, text.encode()))
                self.set_aside()
                for name in self.ours.keys() - kept.keys():
                    remove(self.folder / name)
                self._record(kept | digests)
                for name, path in staged.items():
                    (self.folder / name).parent.mkdir(exist_ok=True)
                    path.replace(self.folder / name)
            finally:
                for path in staged.values():
                    remove(path)
        if self._model_files():
            self._remove_empty(["model"])
        for path in self.work.iterdir():
            if path.name != "lock":
                remove(path)


@contextmanager
def open_run(folder: Path | None, force: bool, inputs: Collection[Path]) -> Iterator[Run | None]:
    """With `force`, the earlier result is set aside at once, so that no failure leaves its verdict."""
    with reserved_folder(folder):
        run = Run(folder, force, inputs) if folder else None
        if run and force:
            with writing(run.folder):
                run.set_aside()
                remove(run.work / _PIECES)
        try:
            yield run
        finally:
            if run and (run.work / f"earlier-{REPORT}").exists():
                note(f"{folder} holds no result now. The earlier one is kept in {run.work}.")


def checkpoints_of(run: Run | None, key: str, resume: bool = True) -> Checkpoints:
    """Claim the run's folder, if there is one, for the work that `key` names."""
    return run.claim(key, resume) if run else Checkpoints()
