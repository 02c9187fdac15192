"""An edited post as a word diff, with whatever cannot be seen spelt out."""

import unicodedata
from difflib import SequenceMatcher

import regex

from gullible.report.page import Span, cut
from gullible.scripts import UNSPACED

_WORD = regex.compile(rf"[{UNSPACED}]|[^ \n{UNSPACED}]+|[ \n]+")
# Characters with no glyph, any space but a single plain one, and control codes but the line feed.
_INVISIBLE = regex.compile(
    r"[\p{Default_Ignorable_Code_Point}\p{Z}\p{Cc}\p{Cf}--[ \n]]|(?<= ) ", regex.V1
)
_CONTEXT = 60  # unchanged characters on each side of an edit
_LONGEST = 240  # characters of one edit
_SHOWN = 700  # characters in all
_NAMED = 6
_SPELT = 4  # with more invisible characters than this, their codes would bury the text
MARKER = "\u00a4"
_REVERSING = "\u202e"


def _code(character: str) -> str:
    return f"U+{ord(character):04X}"


def _spelt(text: str, many: bool) -> str:
    return _INVISIBLE.sub(lambda match: MARKER if many else f"[{_code(match[0])}]", text)


def _elided(text: str, before_edit: bool, after_edit: bool) -> str:
    head, tail = _CONTEXT * after_edit, _CONTEXT * before_edit
    if len(text) <= head + tail + 2 * _CONTEXT:
        return text
    return f"{text[:head]} \u2026 {text[len(text) - tail :]}"


def _words(text: str) -> list[str]:
    """Each with the spaces before it, so that two texts never match on a space alone."""
    words = [""]
    for part in _WORD.findall(text):
        if words[-1].strip(" \n"):
            words.append("")
        words[-1] += part
    return words


def word_diff(before: str, after: str) -> list[Span]:
    """The first edits, each with the text around it."""
    old, new = _words(before), _words(after)
    spans, steps = list[Span](), SequenceMatcher(None, old, new).get_opcodes()
    many = len(_INVISIBLE.findall(after)) - len(_INVISIBLE.findall(before)) > _SPELT
    for number, (step, start, stop, new_start, new_stop) in enumerate(steps):
        removed, added = "".join(old[start:stop]), "".join(new[new_start:new_stop])
        if step == "equal":
            spans.append(Span(_elided(removed, number < len(steps) - 1, number > 0), "same"))
        elif sum(len(span.text) for span in spans) > _SHOWN:
            left = sum(later[0] != "equal" for later in steps[number:])
            return [*spans, Span(f" \u2026 Edits not shown: {left:,}.", "gap")]
        else:
            spans.append(Span(cut(_spelt(removed, many), _LONGEST), "removed"))
            spans.append(Span(cut(_spelt(added, many), _LONGEST), "added"))
    return [span for span in spans if span.text]


def new_characters(before: str, after: str) -> str:
    """Look-alikes cannot be told from the letters that they replace, so they are named."""
    new = [c for c in dict.fromkeys(after) if not c.isascii() and c not in before]
    odd = [
        c
        for c in new
        if not regex.match(f"[{UNSPACED}]", c) or not unicodedata.is_normalized("NFKC", c)
    ]
    names = [f"{_code(c)} {unicodedata.name(c, '').lower()}".strip() for c in odd[:_NAMED]]
    if len(odd) > _NAMED:
        names.append(f"and {len(odd) - _NAMED} more")
    note = f"New characters: {', '.join(names)}." if names else ""
    if _REVERSING in new:
        note += f" Words that are backwards here look normal to a reader, since {_code(_REVERSING)} reverses them."
    return note
