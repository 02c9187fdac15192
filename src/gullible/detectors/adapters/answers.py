"""Reading a verdict out of a chat model's answer: from its words, and its log probabilities."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gullible.corpus.item import LABELS, Label
from gullible.corpus.rows.classes import label_key
from gullible.detectors.adapters.classes import Labels

_THINKING = re.compile(r"(?s)\A.*</think>|<think>.*")
_CLAUSE = re.compile(r"(?i)(.*?)(\Z|[.,;:!?\n(){}<>=—–。，：]|\s-\s|\b(?:because|since)\b)")  # noqa: RUF001
_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)?")  # noqa: RUF001
# A value given to a label, as in {"is_fake": false} or `real: 5%`.
_VALUE = re.compile(
    r"""[*"'\s]*[:=?][*"'\s]*
    (?: (?P<yes>true|yes)\b | (?:false|no)\b
      | (?P<number>[01]?\.\d+|[01]|\d{1,3}(?:\.\d+)?\ ?%) (?=[*"'\ ]*(?:[,;})\n]|\.?\Z|\.\s)) )""",
    re.IGNORECASE | re.VERBOSE,
)
_FILLERS = set("a an likely most probably definitely clearly".split())
_NEGATIONS = {"not", "isnt"}
_NOUNS = {"news", "post", "story"}
_COPULAS = set("is its be as looks seems appears say".split())
# Before a label, these hedge it or turn it round, and the clause states no verdict.
_DOUBTS = set(
    """whether if or unable unsure unclear may might could doubt doubtful unlikely hardly no not
    nothing never neither nor cannot cant dont doesnt didnt wont wouldnt shouldnt couldnt isnt
    wasnt arent""".split()
)
_LONGEST_LABEL = 3  # in words


@dataclass(frozen=True)
class _Mention:
    """A clause that ends in a label."""

    score: float
    start: int  # of the label, in the answer
    bare: bool  # the label is all that the clause says
    negated: bool  # or given a value, so that its token's probability is not the verdict's


def _share(value: re.Match[str]) -> float:
    """How far the label holds, from 0 to 1."""
    if number := value["number"]:
        return min(1.0, float(number.rstrip(" %")) / (100 if "%" in number else 1))
    return float(bool(value["yes"]))


def _mentions(answer: str, labels: Labels) -> Iterator[_Mention]:
    for clause in _CLAUSE.finditer(answer):
        found = list(_WORD.finditer(answer, *clause.span(1)))
        words = [label_key(word[0]) for word in found]
        ends = [len(words), *([len(words) - 1] if words and words[-1] in _NOUNS else [])]
        spans = [(start, end) for end in ends for start in range(max(0, end - _LONGEST_LABEL), end)]
        for start, end in spans:
            if (score := labels.score("".join(words[start:end]))) is None:
                continue
            before = [word for word in words[:start] if word not in _FILLERS]
            negated = bool(before) and before[-1] in _NEGATIONS
            before = before[:-1] if negated else before
            value = _VALUE.match(answer, found[-1].end())
            states = not before or ((negated or before[-1] in _COPULAS) and not _DOUBTS & {*before})
            if value or (states and clause[2] != "?"):
                share = _share(value) if value else 1.0
                score = round(share if bool(score) != negated else 1 - share, 9)
                yield _Mention(score, found[start].start(), not before, negated or bool(value))
            break


def _begun_by(token: str, labels: Labels) -> Label | None:
    """The verdict that a token begins, unless it could begin both or neither."""
    fake, real = (
        any(key.startswith(label_key(token)) for key in side) for side in (labels.fake, labels.real)
    )
    return None if fake == real else "fake" if fake else "real"


def _token_at(start: int, tokens: Any, answer: str) -> Any:
    """The tokens may also spell reasoning that comes before the answer, or stop before its end."""
    offset = start - (len(answer) - len(answer.lstrip()))
    offset += max(0, "".join(token["token"] for token in tokens).rfind(answer.strip()))
    for token in tokens:
        if (offset := offset - len(token["token"])) < 0:
            return (
                token if label_key(answer[start:]).startswith(label_key(token["token"])) else None
            )
    return None


def _probability(token: Any, labels: Labels) -> float | None:
    """P(fake), among the likeliest tokens for the place where the verdict begins."""
    if token is None or not _begun_by(token["token"], labels):
        return None
    listed = token.get("top_logprobs") or ()
    options = {option["token"]: math.exp(option["logprob"]) for option in (token, *listed)}
    fake, real = (
        sum(share for text, share in options.items() if _begun_by(text, labels) == label)
        for label in LABELS
    )
    if not fake + real:
        return None
    # A verdict that is not listed is no likelier than the last that is, nor than what is left over.
    unlisted = max(0.0, min(*options.values(), 1 - sum(options.values()))) / 2
    return (fake or unlisted) / ((fake or unlisted) + (real or unlisted))


def read_verdict(answer: str, tokens: Any, labels: Labels, cut: bool = False) -> float | None:
    """P(fake), or None unless the answer states one verdict. `tokens` are OpenAI's `logprobs.content`.

    A label that stands alone outranks one in a sentence, as in "Fake. The photo is real." In an answer
    that was `cut` short, a sentence may be only a step in its reasoning, and does not count.
    """
    spoken = _THINKING.sub(lambda match: " " * len(match[0]), answer)
    mentions = list(_mentions(spoken, labels))
    mentions = [mention for mention in mentions if mention.bare] or ([] if cut else mentions)
    if len({mention.score for mention in mentions}) != 1:
        return None
    first = mentions[0]
    try:
        token = None if first.negated else _token_at(first.start, tokens or (), answer)
        found = _probability(token, labels)
    except TypeError, KeyError, AttributeError, OverflowError:  # not in OpenAI's form
        found = None
    return first.score if found is None else found
