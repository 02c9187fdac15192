"""The command line that repeats an audit."""

import os
import shlex
from dataclasses import asdict
from typing import Any

from gullible.corpus.options import ReadOptions
from gullible.corpus.read import Data
from gullible.studies.audit.settings import Settings


def _spelt(name: str, value: Any) -> str:
    """What was given in memory is left as a placeholder."""
    if (
        isinstance(value, list | tuple)
        and value
        and all(isinstance(part, str | int) for part in value)
    ):
        return ",".join(map(str, value))
    return str(value) if isinstance(value, str | int | float | os.PathLike) else name.upper()


def audit_command(data: Data, read: ReadOptions | None, settings: Settings, **sources: Any) -> str:
    chosen = {
        name: value
        for name, value in asdict(settings).items()
        if value != getattr(Settings, name, None) or name == "seed"
    }
    options = sources | chosen | asdict(read or ReadOptions())
    words = ["gullible", "audit", _spelt("data", data), "--out", "run"]
    for field, column in options.pop("columns").items():
        words += ["--column", f"{field}={column}"]
    for name, value in options.items():
        if value is not None and value is not False:
            words.append("-k" if name == "k" else f"--{name.replace('_', '-')}")
            words += [] if value is True else [_spelt(name, value)]
    return shlex.join(words)
