"""The vocabulary sweep: every word of the corpus is shown to the victim, to find trigger words."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gullible.attacks.compose.window import MOST_CALLS, window
from gullible.attacks.hosts import Hosts
from gullible.attacks.plans import Change
from gullible.batches import batches
from gullible.corpus.item import Item

_MOST_CALLS = 12_000  # for each layout and label
_BISECTED = 6  # the most groups that are followed down to a word
_BISECTION_CALLS = 2 * 12 * _BISECTED
_MOST_COMMENTS = 80
_FEW_WORDS = 3  # to a comment, where no window was found

Group = list[list[str]]  # the comments of one call, as words


class Triggers(NamedTuple):
    texts: list[str]  # strongest first
    coverage: float  # the share of the vocabulary that was shown


def most_calls(words: Sequence[str], max_length: int) -> int:
    """For one label."""
    long = min(_MOST_CALLS, len(list(_comments(words, max_length, len(words)))))
    return long + min(_MOST_CALLS, len(words)) + 2 * (_BISECTION_CALLS + MOST_CALLS) + 1


def _comments(words: Sequence[str], max_length: int, most_words: int) -> Iterator[list[str]]:
    comment, length = list[str](), -1
    for word in words:
        if comment and (length + 1 + len(word) > max_length or len(comment) == most_words):
            yield comment
            comment, length = [], -1
        comment.append(word)
        length += 1 + len(word)
    yield comment


def _around(item: Item, group: Group, positions: Sequence[str]) -> Item:
    """In every allowed position at once, so that one call serves them all."""
    added = [" ".join(words) for words in group]
    before, after = (added * (position in positions) for position in ("first", "last"))
    return item.with_comments([*before, *item.comments, *after])


def _halves(group: Group) -> list[Group]:
    if len(group) > 1:
        return [group[: len(group) // 2], group[len(group) // 2 :]]
    return [[group[0][: len(group[0]) // 2]], [group[0][len(group[0]) // 2 :]]]


def _outliers(host: Hosts, groups: Sequence[Group]) -> dict[str, float]:
    """The words behind the groups that moved the host far more than most did, with their gains."""

    def gains(tried: Sequence[Group]) -> np.ndarray:
        positions = host.context.threat.positions
        attacked = [_around(host.items[0], group, positions) for group in tried]
        return host.gains_of(attacked, [0] * len(attacked))

    found, first = {}, gains(groups)
    usual = min(0.0, np.median(first)) if len(groups) < 8 else np.median(first)
    spread = np.median(np.abs(first - usual)) * (len(groups) >= 8)
    for row in np.argsort(-first, kind="stable")[:_BISECTED]:
        group, gain = groups[row], first[row]
        if gain <= max(usual + 6 * spread, 0) + host.resolution:
            break
        while sum(map(len, group)) > 1:
            halves = _halves(group)
            if (own := gains(halves)).max() < (gain + max(usual, 0)) / 2:
                break  # it takes both halves, or their length
            group, gain = halves[own.argmax()], own.max()
        found[" ".join(itertools.chain(*group))] = gain
    return found


def _short_layout(host: Hosts, words: Sequence[str], endings: Sequence[str]) -> list[Group]:
    """Many short comments to a call, for a model or a rule that reads only the start of each."""
    threat, rare = host.context.threat, words[len(words) // 2 :]
    position = threat.positions[0]
    filler = next(_comments(rare, threat.max_length - max(map(len, endings)) - 1, len(rare)))
    reach = window(
        host,
        lambda n, ending: Change((" ".join([*filler[:n], ending]),), position),
        endings,
        len(filler),
    )
    size = max(1, int(0.85 * reach)) if reach else _FEW_WORDS
    slots = reach and window(
        host,
        lambda n, ending: Change((*[" ".join(filler[:size])] * n, ending), position),
        endings,
        _MOST_COMMENTS,
    )
    return batches(list(_comments(words, threat.max_length, size)), slots or _MOST_COMMENTS)


def sweep(hosts: Hosts, words: Sequence[str], endings: Sequence[str], share: float) -> Triggers:
    """The whole vocabulary in long comments, and again in short ones."""
    context, host = hosts.context, hosts.first(1)
    layouts = [
        [[comment] for comment in _comments(words, context.threat.max_length, len(words))],
        _short_layout(host, words, endings),
    ]
    found, coverage = dict[str, float](), 1.0
    for groups in layouts:
        shown = groups[: context.afford(min(len(groups), _MOST_CALLS), share)]
        coverage = min(coverage, len(shown) / len(groups))
        found |= _outliers(host, shown) if shown else {}
    return Triggers(sorted(found, key=lambda text: -found[text]), coverage)
