"""The page that says what was read."""

from gullible.corpus.item import Item
from gullible.corpus.notes import some
from gullible.report.page import Page, Section, count, cut
from gullible.studies.data import Description


def _sample(item: Item) -> list[str]:
    fields = {"id": item.id, "label": item.label, "time": item.time, "title": item.title}
    shown = {**fields, "text": item.text, "first comment": "".join(item.comments[:1])}
    return [f"{name}: {cut(' '.join(str(v).split()), 160)}" for name, v in shown.items() if v]


def data_page(result: Description) -> Page:
    words, labels = result.words, result.labels
    lead = [
        f"{labels['fake']:,} {words['fake']}, {labels['real']:,} {words['real']}, {result.unlabelled:,} with no label.",
        *result.notes,
    ]
    if result.encodings:
        lead.append(f"Encoding: {', '.join(result.encodings)}.")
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
    items = result.corpus.items
    sample = next((item for item in items if item.comments), items[0]) if items else Item("")
    sections = [Section("A sample item", points=_sample(sample)), Section("Checks", points=checks)]
    if result.unread:
        unread = [
            f"{kind.capitalize()}: {some(names, 30)}." for kind, names in result.unread.items()
        ]
        if any("col" in kind for kind in result.unread):
            unread.append(
                "Columns other than labels are kept in `extra`, for your model and for --slice-by."
            )
        sections.insert(0, Section("Not read", points=unread))
    headline = f"{result.source}: {count(result.items, result.kind)}, with {held}."
    return Page("data", headline, lead, sections=sections)
