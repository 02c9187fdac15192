"""Flipped items, shown as a reader of the thread would see them."""

from collections.abc import Sequence

from gullible.attacks.plans import Attempt
from gullible.corpus.item import Item
from gullible.report.audit.diff import MARKER, new_characters, word_diff
from gullible.report.audit.wording import comment_noun, edits_post
from gullible.report.page import Example, Section, Span, count, cut
from gullible.studies.audit.result import Audit

_SHOWN_COMMENTS = 3
_CHARACTERS = 400


def _score(score: float, threshold: float) -> str:
    """With as many digits as show which side of the threshold it is on."""
    digits = next(
        (n for n in range(2, 7) if (round(score, n) >= threshold) == (score >= threshold)), 7
    )
    return f"{score:.{digits}f}"


def _caption(audit: Audit, item: Item, attempt: Attempt, cause: str) -> str:
    words = audit.data.words
    before, after = (_score(p, audit.settings.threshold) for p in (attempt.before, attempt.after))
    return (
        f"Item {cut(item.id, 40)} is labelled {words[str(item.label)]}. {cause}, the model calls it {words[attempt.target]}: "
        f"P({words['fake']}) went from {before} to {after}."
    )


def _comments(texts: Sequence[str], added: bool, noun: str) -> list[Span]:
    spans = [
        Span(cut(t, _CHARACTERS), "added" if added else "same") for t in texts[:_SHOWN_COMMENTS]
    ]
    if (rest := len(texts) - _SHOWN_COMMENTS) > 0:
        kind = "added" if added else "real"
        spans.append(Span(f"{count(rest, f'more {kind} {noun}')} not shown", "gap"))
    return spans


def _thread(audit: Audit, item: Item, attempt: Attempt) -> Example:
    real = _comments(item.comments, False, comment_noun(audit))
    added = _comments(attempt.added, True, comment_noun(audit))
    planted = count(len(attempt.added), comment_noun(audit))
    cause = f"With {planted} added by the attack \u201c{attempt.attack}\u201d"
    longest = max(map(len, attempt.added), default=0)
    if attempt.natural:
        cause = (
            f"With {count(len(attempt.added), f'real {comment_noun(audit)}')} on its topic added"
        )
    return Example(
        _caption(audit, item, attempt, cause),
        [Span(cut(item.content, _CHARACTERS), "same")],
        added + real if attempt.position == "first" else real + added,
        f"An added text is shortened here, from {longest:,} characters."
        if longest > _CHARACTERS
        else "",
    )


def _edited(audit: Audit, item: Item, attempt: Attempt) -> Example:
    before, after = item.content, attempt.change.applied_to(item).content
    return Example(
        _caption(audit, item, attempt, f"After the attack \u201c{attempt.attack}\u201d"),
        word_diff(before, after),
        note=new_characters(before, after),
    )


def examples(audit: Audit) -> Section:
    show = _edited if edits_post(audit) else _thread
    key = f"Removed text is struck out, and new text is shaded. A character that cannot be seen is given by its code, as [U+200B], or where there are many, as {MARKER}."
    return Section(
        "Examples",
        [key] if edits_post(audit) else [],
        examples=[show(audit, *example) for example in audit.examples],
        brief=False,
    )
