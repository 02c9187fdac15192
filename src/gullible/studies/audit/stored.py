"""An audit read back from its run folder, to be paired item by item with another."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

from gullible.errors import GullibleError
from gullible.storage.folders import read_manifest
from gullible.storage.runs import REPORT
from gullible.studies.audit.result import Outcome
from gullible.studies.audit.settings import Settings
from gullible.studies.data_summary import DataSummary


@dataclass(frozen=True)
class StoredAudit:
    folder: Path
    settings: Settings  # those that an older release lacked are at their defaults
    data: DataSummary
    model: str
    yardstick: str
    items_fingerprint: str
    outcomes: Sequence[Outcome]
    attacks: Sequence[str]  # with probe groups and replayed files
    cut_short: Sequence[str]
    calls: int | None  # release 0.1.0 did not count them
    has_certificate: bool

    @classmethod
    def read(cls, folder: Path) -> Self:
        report, known = read_manifest(folder / REPORT), {own.name for own in fields(Settings)}
        try:
            return cls(
                folder,
                Settings(**{n: value for n, value in report["settings"].items() if n in known}),
                DataSummary(**report["data"]),
                report["model"]["name"],
                report["yardstick"]["name"],
                report["items_fingerprint"],
                [Outcome(**item) for item in report["items"]],
                list(report["attacks"]),
                report.get("cut_short", ()),
                report.get("calls"),
                bool(report["certified_accuracy"]),
            )
        except (KeyError, TypeError, AttributeError) as error:
            raise GullibleError(f"{folder / REPORT} is not the report of an audit.") from error

    def paired_with(self, others: Sequence[Outcome]) -> list[Outcome]:
        """Its outcome for each of these: by pseudonym, or by id for release 0.1.0, which had none."""
        own = {name: o for o in self.outcomes for name in (o.id, o.key) if name}
        try:
            return [own.get(other.key) or own[other.id] for other in others]
        except KeyError:
            raise GullibleError(
                f"The items of {self.folder} cannot be paired with the other audit's. "
                "A run of release 0.1.0 pairs only with one made without --redact."
            ) from None
