"""The files that a command reads, which it must never overwrite."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gullible.api.options.model import ModelOptions
from gullible.corpus.options import ReadOptions
from gullible.storage.folders import MANIFEST


def _file_of(source: Any) -> Any:
    if isinstance(source, ReadOptions):
        return source.comments_table
    return source.prompt if isinstance(source, ModelOptions) else source


def _model_file(model: str) -> Path:
    if (file := model.rpartition(":")[0]).endswith(".py"):
        return Path(file)
    return Path(model.removeprefix("hf:")) if model.startswith("hf:") else Path(model, MANIFEST)


def inputs(*sources: Any, models: Sequence[Any] = ()) -> list[Path]:
    """The paths behind a command's arguments. Whatever is in memory or on a server has none."""
    paths = [Path(file) for file in map(_file_of, sources) if isinstance(file, str | os.PathLike)]
    paths += [_model_file(os.fspath(m)) for m in models if isinstance(m, str | os.PathLike)]
    return [path for path in paths if os.path.exists(path)]  # noqa: PTH110 (a URL may be too long)
