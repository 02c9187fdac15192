"""The page that says what was read."""

from gullible.report.page import Page, Section, count
from gullible.studies.data import Description


def data_page(result: Description) -> Page:
    words, labels = result.words, result.labels
    lead = [
        f"{labels['fake']:,} {words['fake']}, {labels['real']:,} {words['real']}, {result.unlabelled:,} with no label.",
        *result.notes,
    ]
    if result.events:
        lead.append(f"{count(result.events, 'event').capitalize()}.")
    if result.split:
        lead.append(
            "Split column: "
            + ", ".join(f"{size:,} {part}" for part, size in result.split.items())
            + "."
        )
    checks = [finding.message for finding in result.findings] or [
        "No duplicates, conflicts, boilerplate or shortcuts were found."
    ]
    held = count(result.comments, "post" if result.kind == "account" else "comment")
    return Page(
        "data",
        f"{result.source}: {count(result.items, result.kind)}, with {held}.",
        lead,
        sections=[Section("Checks", points=checks)],
    )
