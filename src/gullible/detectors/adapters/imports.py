"""Isolating each model file's local imports, so that two of them may both have a `helper.py`."""

import importlib
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})


def _local_path(module: ModuleType | None) -> str | None:
    """Where a module that is not part of Python, of a package or of Gullible was loaded from."""
    found = vars(module) if isinstance(module, ModuleType) else {}
    place = found.get("__file__") or next(iter(found.get("__path__") or ()), None)
    if not place or place.startswith(_INSTALLED) or "-packages" in place:
        return None
    return None if found["__name__"].partition(".")[0] in ("gullible", "__main__") else place


class LocalImports:
    """What a file imports from beside itself. It is in `sys.modules` only while the file's code runs."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path, self.modules = folder, [str(folder)], dict[str, ModuleType]()
        importlib.invalidate_caches()
        names = {
            *(p.stem for p in folder.glob("*.py")),
            *(p.parent.name for p in folder.glob("*/*.py")),
        }
        self.names = frozenset(names)

    def _shadows(self, name: str) -> bool:
        """Whether a loaded module from elsewhere stands in the way of one of these."""
        if name in self.modules:
            return True
        place = name.partition(".")[0] in self.names and _local_path(sys.modules[name])
        return bool(place and not Path(place).is_relative_to(self.folder))

    @contextmanager
    def active(self) -> Iterator[None]:
        hidden = {name: sys.modules.pop(name) for name in list(sys.modules) if self._shadows(name)}
        loaded, path = set(sys.modules), list(sys.path)
        sys.modules.update(self.modules)
        sys.path[:0] = self.path  # as `python file.py` would
        try:
            yield
        finally:
            self.path = [entry for entry in sys.path if entry not in path or entry in self.path]
            self.path = list(dict.fromkeys(self.path))
            roots = [Path(entry).absolute() for entry in self.path]
            for name in sys.modules.keys() - loaded:
                place = name not in self.modules and _local_path(sys.modules[name])
                if place and any(map(Path(place).absolute().is_relative_to, roots)):
                    self.modules[name] = sys.modules[name]
            for name in self.modules:
                sys.modules.pop(name, None)
            sys.modules.update(hidden)
            sys.path[:] = path
