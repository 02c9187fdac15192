"""The candidate edits of one item, and the change that a set of them makes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gullible.attacks.plans import Change
from gullible.corpus.item import Item


class Edit(NamedTuple):
    start: int  # in the item's `content`
    end: int  # the same as `start`, for an appended word
    new: str


def rewritten(item: Item, edits: Iterable[Edit]) -> Change:
    """The change that makes these edits, which must not overlap, to the title and the text."""
    parts, content, done = {"title": list[str](), "text": list[str]()}, item.content, 0
    border = len(item.title) if item.title else -1  # the line break between title and text
    for start, end, new in sorted([*edits, Edit(border, border + 1, "")], key=lambda e: e[:2]):
        parts["title" if start <= border else "text"] += [content[done : max(0, start)], new]
        done = end
    title, text = "".join(parts["title"]), "".join(parts["text"]) + content[done:]
    return Change(
        title=None if title == item.title else title, text=None if text == item.text else text
    )


@dataclass(frozen=True)
class EditCandidates:
    """Edits, with a normal prior for how far each moves the item to the wrong verdict, in logits.

    The edits of one site rewrite the same word, so at most one is made. A site's edits are adjacent.
    """

    edits: Sequence[Edit]
    sites: np.ndarray
    free: np.ndarray  # it does not count against k
    mean: np.ndarray
    std: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence[EditCandidates]) -> EditCandidates:
        sites = np.concatenate([candidates.sites for candidates in parts])
        order, edits = np.argsort(sites, kind="stable"), [e for o in parts for e in o.edits]
        columns = zip(
            *((candidates.free, candidates.mean, candidates.std) for candidates in parts),
            strict=True,
        )
        rest = (np.concatenate(column)[order] for column in columns)
        return cls([edits[row] for row in order], sites[order], *rest)

    def best_per_site(self, values: np.ndarray) -> np.ndarray:
        """The edit with the highest value at each site, in the order of the sites."""
        order = np.lexsort((-values, self.sites))
        return order[np.flatnonzero(np.diff(self.sites, prepend=self.sites[:1] - 1))]

    def best(self, values: np.ndarray, k: int) -> np.ndarray:
        """The set with the highest total value that costs at most k: a free edit costs nothing."""
        if not self.free.any():
            paid = self.best_per_site(values)
            paid = paid[np.argsort(-values[paid], kind="stable")[:k]]
            return paid[values[paid] > 0]
        free_values, paid_values = (np.where(self.free == own, values, 0) for own in (True, False))
        free, paid = self.best_per_site(free_values), self.best_per_site(paid_values)
        extra = paid_values[paid] - free_values[free].clip(0)
        bought = np.argsort(-extra, kind="stable")[:k]
        bought = bought[extra[bought] > 0]
        free = np.delete(free, bought)
        gainful: np.ndarray = free_values[free] > 0
        return np.concatenate([paid[bought], free[gainful]])
