"""What a user can say about a file that the file does not say itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from gullible.errors import GullibleError


@dataclass(frozen=True)
class ReadOptions:
    fake_label: str | None = None  # one value, or several joined by commas
    real_label: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # our field -> its column, or ""
    comments_table: str | Path | None = None
    lang: str | None = None
    dates: Literal["day-first", "month-first"] | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.dates not in (None, "day-first", "month-first"):
            raise GullibleError("Dates are day-first or month-first.")
