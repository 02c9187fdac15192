"""Pages for finding and correcting wrong labels."""

from gullible.report.page import Page, Section, count, cut, share
from gullible.studies.figures import Cell, Table
from gullible.studies.labels import Corrections, LabelReview


def labels_page(result: LabelReview) -> Page:
    rows: list[list[Cell]] = [
        [s.id, s.label, s.suspicion, cut(" ".join(s.text.split()), 50)]
        for s in result.suspects[:10]
    ]
    return Page(
        "labels",
        f"About {share(result.noise_rate)} of {count(result.items, 'label')} may be wrong.",
        [
            "That is the disagreement where the model is surest. It includes the model's own errors there, and misses errors on hard items.",
            f"{count(result.conflicting_duplicates, 'item').capitalize()} have a near-duplicate with the other label.",
            "Fill in the sheet's `corrected` column, then give it back with --apply.",
        ],
        sections=[
            Section("Most suspect", tables=[Table("", ["id", "label", "suspicion", "text"], rows)])
        ],
    )


def corrections_page(result: Corrections) -> Page:
    return Page(
        "labels",
        f"Changed {count(result.changed, 'label')}, and wrote the new copy to {result.out}.",
    )
