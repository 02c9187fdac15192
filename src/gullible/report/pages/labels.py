"""Pages for finding and correcting wrong labels."""

from gullible.report.page import Page, Section, count, cut, share
from gullible.studies.figures import Cell, Table
from gullible.studies.labels import Corrections, LabelReview


def labels_page(result: LabelReview) -> Page:
    rows: list[list[Cell]] = [
        [s.id, s.label, s.suspicion, cut(" ".join(s.text.split()), 50)]
        for s in result.suspects[:10]
    ]
    lead = [
        "That is a lower bound: it is the disagreement where the model is surest, and wrong labels on hard items can be ten times as common.",
        "In the sheet, write fake, real, drop or ok under `corrected`; then give it back with --apply. Answer every row marked `random_sample`, and --apply gives the true rate.",
    ]
    if conflicts := result.conflicting_duplicates:
        lead.insert(1, f"Items that have a near-duplicate with the other label: {conflicts:,}.")
    table = Table("", ["id", "label", "suspicion", "text"], rows)
    return Page(
        "labels",
        f"At least {share(result.noise_rate)} of {count(result.items, 'label')} seem to be wrong.",
        lead,
        sections=[Section("Most suspect", tables=[table])],
    )


def corrections_page(result: Corrections) -> Page:
    lead = ["No row of the random sample was answered, so the share of wrong labels is not known."]
    if sample := result.sample:
        lead = [
            f"By the random sample of {count(sample.rows, 'row')}, {share(sample.noise_rate)} of the labels were wrong."
        ]
        if sample.unanswered:
            lead.append(
                f"{sample.unanswered:,} of those rows have no answer and may be wrong too, which widens that range. Write ok where a label is right."
            )
    return Page(
        "labels",
        f"Changed {count(result.changed, 'label')}, dropped {count(result.dropped, 'item')}, and wrote the new copy to {result.out}.",
        lead,
    )
