"""Pages for finding and correcting wrong labels."""

from gullible.report.page import Page, Section, count, cut, share
from gullible.studies.figures import Cell, Table
from gullible.studies.labels import Corrections, LabelReview


def labels_page(result: LabelReview) -> Page:
    rows: list[list[Cell]] = [
        [s.id, s.label, s.suspicion, cut(" ".join(s.text.split()), 50)]
        for s in result.suspects[:10]
    ]
    rate, labels = result.noise_rate, count(result.items, "label")
    headline = f"At least {share(rate)} of {labels} seem to be wrong."
    lead = [
        "That is a lower bound. It counts only the items that a model is surest of, and wrong labels on hard items can be ten times as common.",
        "In the sheet, write fake, real, drop or ok under `corrected`; then give it back with --apply. Answer every row marked `random_sample`, and --apply gives the true rate.",
    ]
    if not rate.value:
        headline = f"This check cannot tell how many of {labels} are wrong."
        lead[0] = (
            f"Of the items that a model is surest of, {share(rate)} seem to be mislabelled. "
            "That leaves out the hard items, where wrong labels gather."
        )
    if conflicts := result.conflicting_duplicates:
        lead.insert(1, f"Items that have a near-duplicate with the other label: {conflicts:,}.")
    note = "Suspicion is the probability of the other label, from a model fitted without the item."
    table = Table("", ["id", "label", "suspicion", "text"], rows, note)
    return Page("labels", headline, lead, sections=[Section("Most suspect", tables=[table])])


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
