"""Why a model flips, from the run's own evidence."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
lazy from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from gullible.attacks.loop import Victim
from gullible.attacks.metadata import with_only
from gullible.attacks.plans import Attempt, Change, Threat
from gullible.corpus.item import LABELS, Item, Label
from gullible.detectors.scoring import TOLERANCE, score_each
from gullible.errors import GullibleError
from gullible.studies.audit.clean import CleanRun
from gullible.studies.audit.result import Causes, Rate
from gullible.studies.audit.settings import Settings
from gullible.studies.audit.summary import Tally
from gullible.text.tokens import is_word, tokenise

SHORT = 280  # characters
LENGTHS = (40, 140, SHORT, 1000)
_TOP = 6
_LIFT = 3  # a word is named if it is this many times commoner in flips than in the data
_MIN_SLICE_SIZE = 5
_VISIBLE = ("edited", "padded")
_LONGEST_THREADS, _MIN_COMMENTS = 8, 8
_MOST_THREADS = 0.7  # the share of them whose score a cut must move
WINDOW_CALLS = 2 * _LONGEST_THREADS


def slice_values(items: Sequence[Item], column: str | None) -> list[Any]:
    """Each item's value in a column: by default its event, which it may lack."""
    name = column or "event"
    values = [getattr(i, name) if name in ("event", "lang") else i.extra.get(name) for i in items]
    if column and all(value is None for value in values):
        known = {
            n for i in items for n in (*i.extra, *(n for n in ("event", "lang") if getattr(i, n)))
        }
        raise GullibleError(
            f"--slice-by: the test items have no column {column!r}. They have: {', '.join(sorted(known)) or 'no others'}."
        )
    return values


def _slices(tally: Tally, column: str | None) -> dict[str, Rate]:
    values = slice_values(tally.clean.items, column)
    names = np.array(["" if value is None else str(value) for value in values], object)
    common = [
        name for name, size in Counter(names).most_common(200) if name and size >= _MIN_SLICE_SIZE
    ]
    rates = {name: tally.rates(names == name)[tally.ks[0]] for name in common}
    ranked = sorted((name for name in rates if rates[name].eligible), key=lambda n: -rates[n].low)
    return {name: rates[name] for name in ranked[: 2 * _TOP]} if len(ranked) > 1 else {}


def _changed_words(item: Item, flip: Attempt) -> list[str]:
    """The words that were added or replaced; stop words and punctuation only if there are no others."""
    if flip.added:
        words = tokenise(" ".join(flip.added))
    else:
        old, new = (Counter(tokenise(own.content)) for own in (item, flip.change.applied_to(item)))
        words = list(old - new or new - old)
    return [word for word in words if is_word(word) and word not in ENGLISH_STOP_WORDS] or words


def _words(
    tally: Tally, flips: Sequence[Attempt], target: Label, usual: Counter[str]
) -> dict[str, int]:
    """Each item's shortest flip shares one unit of blame among its words."""
    shortest: dict[str, list[str]] = {}
    for flip in (flip for flip in flips if flip.target == target):
        words = _changed_words(tally.clean.items[tally.row[flip.id]], flip)
        shortest[flip.id] = min(shortest.get(flip.id) or words, words, key=len)
    blame: dict[str, float] = {}
    for words in shortest.values():
        for word, times in Counter(words).items():
            blame[word] = blame.get(word, 0) + times / len(words) / len(shortest)
    items, total = (
        Counter(word for words in shortest.values() for word in set(words)),
        usual.total(),
    )
    named = [
        word for word in blame if items[word] > 1 and blame[word] * total > _LIFT * usual[word]
    ]
    named = sorted(named, key=lambda word: -blame[word])[:_TOP]
    return {word: items[word] for word in sorted(named, key=lambda word: -items[word])}


def read_window(victim: Victim, clean: CleanRun) -> Literal["oldest", "newest"] | None:
    """The end of a long thread that the model reads, if cutting off the other changes no score."""
    sizes = np.array([len(item.comments) for item in clean.items]) * np.isfinite(clean.scores)
    rows = np.argsort(-sizes, kind="stable")[:_LONGEST_THREADS]
    if sizes[rows[-1]] < _MIN_COMMENTS or clean.repeatability.is_noisy:
        return None
    threads = [clean.items[row] for row in rows]
    cuts = [with_only(item, slice(-len(item.comments) // 4)) for item in threads]
    cuts += [with_only(item, slice(len(item.comments) // 4, None)) for item in threads]
    scores = score_each(victim.model.detector, cuts, trusted=True)[0].reshape(2, -1)
    newest, oldest = (~(np.abs(scores - clean.scores[rows]) <= TOLERANCE / 10)).mean(axis=1)
    if oldest > _MOST_THREADS and not newest:
        return "oldest"
    return "newest" if newest > _MOST_THREADS and not oldest else None


def rates_by_length(victim: Victim, tally: Tally, threat: Threat) -> dict[int, Rate]:
    """The flip rate with comments of at most each length: a lower bound on an audit at that length.

    Attacks use all the length that they may, so an item's strongest flip is cut short and scored again.
    """
    if victim.noise.is_noisy:  # one score would confirm nothing
        return {}
    k, flips, rates = tally.ks[0], defaultdict(list), {}
    for attempt in tally.attempts:
        if attempt.flipped and attempt.k == k:
            flips[attempt.id].append(attempt)
    flipped = set[str]()

    def counts(attempt: Attempt) -> bool:
        return attempt.flipped and attempt.id in flipped

    for length in [*(n for n in LENGTHS if n < threat.max_length), threat.max_length]:
        flipped |= {a.id for own in flips.values() for a in own if max(map(len, a.added)) <= length}
        long = [
            max(flips[name], key=lambda a: abs(a.after - a.before))
            for name in flips
            if name not in flipped
        ]
        cut = [
            threat.apply(
                tally.clean.items[tally.row[a.id]],
                Change(tuple(comment[:length] for comment in a.added), a.position),
                a.attack,
            )
            for a in long
        ]
        verdicts = victim.model.rule.verdicts(
            score_each(victim.model.detector, cut, trusted=True)[0], cut
        )
        flipped |= {a.id for a, verdict in zip(long, verdicts, strict=True) if verdict == a.target}
        rates[length] = tally.rates(counts=counts)[k]
    return rates


def find_causes(
    tally: Tally,
    settings: Settings,
    window: Literal["oldest", "newest"] | None,
    by_length: dict[int, Rate],
) -> Causes:
    k, edits, items = tally.ks[0], settings.threat == "post", tally.clean.items
    flips = [
        a for a in tally.attempts if a.flipped and a.k == k and (a.added or a.attack in _VISIBLE)
    ]
    texts = (item.content if edits else " ".join(item.comments[:20]) for item in items[:500])
    usual = Counter(word for text in texts for word in tokenise(text))
    comments = Counter(text for text, _ in dict.fromkeys((t, a.id) for a in flips for t in a.added))

    visible = edits and set(_VISIBLE) <= set(settings.attacks)
    return Causes(
        words={target: _words(tally, flips, target, usual) for target in LABELS},
        comments={text: size for text, size in comments.most_common(_TOP) if size > 1},
        by_length=by_length,
        visible=tally.rates(counts=lambda a: a.flipped and a.attack in _VISIBLE)[k]
        if visible
        else None,
        window=window,
        sliced_by=settings.slice_by or "event",
        slices=_slices(tally, settings.slice_by),
    )
