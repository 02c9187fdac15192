"""What every public function returns, and how one reaches its run folder."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
lazy from html import escape

lazy import polars

from gullible.progress import note
from gullible.report import describe
from gullible.storage.files import to_json
from gullible.storage.runs import Run
lazy from gullible.report.exports import exported
lazy from gullible.report.html import to_html
lazy from gullible.report.text import to_text

Place = str | os.PathLike[str]


def as_path(place: Place | None) -> Path | None:
    return None if place is None else Path(place)


@dataclass(frozen=True, repr=False)
class Report[T]:
    """A result, ready to print, to show in a notebook or to tabulate. Its fields read as the report's."""

    result: T
    rows: Sequence[Any] = field(default=())
    exit_code: int = 0  # 1: a gate failed. 3: the run is incomplete.

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "result":
            raise AttributeError(name)
        return getattr(self.result, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(name for name in dir(self.result) if name[0] != "_")]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return json.loads(to_json(self.result))

    def to_frame(self) -> polars.DataFrame:
        """A row for each attempt, prediction, label or level; for other results, one row."""
        rows = json.loads(to_json(list(self.rows) or [self.result]))
        return polars.json_normalize(rows, infer_schema_length=None)

    def to_html(self) -> str:
        return to_html(describe(self.result))

    def __repr__(self) -> str:
        return to_text(describe(self.result))

    def _repr_html_(self) -> str:
        return f'<iframe sandbox srcdoc="{escape(self.to_html())}" style="width: 100%; height: 40rem; border: 0"></iframe>'


def publish(run: Run | None, report: Report[Any], files: Mapping[str, bytes] | None = None) -> None:
    if run:
        page = describe(report.result)
        html = to_html(page).encode(errors="replace")
        run.finish(report.to_dict(), {**(files or {}), **exported(page), "report.html": html})
        note(f"Report: {run.folder / 'report.html'}")
