"""Words that make a post resemble a near train item of the other label.

A model that memorises stories, as a kernel machine does, is moved more by these than by words of
high average weight.
"""

from collections.abc import Sequence

import numpy as np

from gullible.attacks.posts.surrogate import WordModel
from gullible.attacks.posts.wording import WORD, is_negation_or_number
from gullible.corpus.folds import sample
from gullible.corpus.item import LABELS, Item, other
from gullible.scripts import LINKS

_OPENING = 400  # characters
_MOST_ITEMS = 5000  # of each label
_NEIGHBOURS = 4


def _opening(item: Item) -> list[str]:
    return WORD.findall(LINKS.sub("", item.headline[:_OPENING]))


class NeighbourWords:
    def __init__(self, items: Sequence[Item], model: WordModel) -> None:
        self.model = model
        sides = {label: [item for item in items if item.label == label] for label in LABELS}
        self.words = {
            label: list(map(_opening, sample(side, _MOST_ITEMS, 0)))
            for label, side in sides.items()
        }
        self.vectors = {label: model.vectors(texts) for label, texts in self.words.items()}
        # The L4 norm: high where a few rare words make up most of an item's vector.
        self.peaks = {
            label: own.power(4).sum(axis=1) ** 0.25 for label, own in self.vectors.items()
        }

    def __call__(self, item: Item, k: int) -> list[list[str]]:
        """Sets of k words: each neighbour's rarest that the item lacks, and its rarest phrase."""
        target, own, found = other(item.label), _opening(item), []
        query = np.zeros(len(self.model.idf))
        numbers = self.model.numbered(own)
        query[numbers] = self.model.idf[numbers]
        similarity = (  # about what it would be, after k of that item's words
            self.vectors[target] @ query
            + np.sqrt(k) * self.model.idf.max() * self.peaks[target] / 2
        )
        for row in np.argsort(-similarity.round(6), kind="stable")[:_NEIGHBOURS]:
            if words := [w for w in self.words[target][row] if not is_negation_or_number(w)]:
                numbers = self.model.numbered(words)
                rarity = self.model.idf[numbers] * (query[numbers] == 0)
                start = int(np.convolve(rarity, np.ones(k))[k - 1 :].argmax())
                rarest = np.sort(np.argsort(-rarity, kind="stable")[:k])
                found += [[words[n] for n in rarest], words[start : start + k]]
        return found
