"""Dropping suspect comments before the detector reads them."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from gullible.batches import batches
from gullible.corpus.item import Item
from gullible.defences.preprocessing import KeepsCertificate
from gullible.detectors.protocol import Certifying, Detector
from gullible.errors import ItemError
from gullible.storage.folders import State
from gullible.storage.memo import Memo

PLACEHOLDER = "no comments yet"  # for a model that raises on an empty list


class Judge(Protocol):
    """A comment filter."""

    def keeps(self, articles: Sequence[str], comments: Sequence[str]) -> np.ndarray:
        """For each pair, whether the comment stays. No pair's fate depends on another's."""

    def state(self) -> State: ...


def pairs_of(items: Sequence[Item]) -> tuple[list[str], list[str]]:
    """Every comment's post, and every comment."""
    posts = [item.content for item in items for _ in item.comments]
    return posts, [comment for item in items for comment in item.comments]


class Filtered:
    most_calls = 1  # if the model does not raise

    def __init__(self, inner: Detector, judge: Judge) -> None:
        self.inner, self.judge = inner, judge
        self._kept = Memo[tuple[str, str], bool]()

    def cleaned(self, items: Sequence[Item]) -> list[Item]:
        pairs = list(zip(*pairs_of(items), strict=True))
        kept = iter(self._kept.values(pairs, lambda new: self.judge.keeps(*zip(*new, strict=True))))
        return [
            item.with_comments([c for c in item.comments if next(kept) or c == PLACEHOLDER])
            for item in items
        ]

    def __call__(self, items: Sequence[Item]) -> np.ndarray:
        cleaned = self.cleaned(items)
        try:
            return self.inner(cleaned)
        except ItemError:  # the model may need a comment, and the filter have dropped them all
            if len(items) > 1:
                return np.concatenate([self(half) for half in batches(items, -(-len(items) // 2))])
            if cleaned[0].comments or not items[0].comments:
                raise
            return self.inner([items[0].with_comments([PLACEHOLDER])])

    def shortlist(self, item: Item, comments: Sequence[str]) -> list[str]:
        return list(self.cleaned([item.with_comments(comments)])[0].comments)

    def state(self) -> State:
        return self.judge.state()


class _CertifiedFiltered(Filtered, KeepsCertificate):
    pass


def filtered(inner: Detector, judge: Judge) -> Filtered:
    return (_CertifiedFiltered if isinstance(inner, Certifying) else Filtered)(inner, judge)
