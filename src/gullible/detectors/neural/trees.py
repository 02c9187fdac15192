"""HDSF's dependency tree of an article, and its three structural properties."""

from dataclasses import dataclass

import numpy as np

PROPERTIES = ("leaves", "preorder_difference", "parent_child_distance")


@dataclass(frozen=True)
class Tree:
    parents: tuple[int, ...]  # for each sentence; -1 for the root

    def preorder(self) -> list[int]:
        order, waiting = [], [self.parents.index(-1)]
        while waiting:
            order.append(waiting.pop())
            waiting += [
                j for j in reversed(range(len(self.parents))) if self.parents[j] == order[-1]
            ]
        return order

    def properties(self) -> dict[str, float | None]:
        """Each over log10 of the sentence count, so one sentence has none."""
        size = len(self.parents)
        if size == 1:
            return dict.fromkeys(PROPERTIES)
        totals = (
            len(set(range(size)) - set(self.parents)),
            sum(abs(place - sentence) for place, sentence in enumerate(self.preorder())),
            sum(abs(child - parent) for child, parent in enumerate(self.parents) if parent >= 0),
        )
        return {
            name: float(total / np.log10(size))
            for name, total in zip(PROPERTIES, totals, strict=True)
        }


def grow_tree(a: np.ndarray, r: np.ndarray) -> Tree:
    """From the likeliest root, add the strongest edge A[parent, child] out of the tree, in turn."""
    parents, attached = np.full(len(r), -1), np.arange(len(r)) == r.argmax()
    while not attached.all():
        parent, child = divmod(int(np.where(attached[:, None] & ~attached, a, -1).argmax()), len(r))
        parents[child], attached[child] = parent, True
    return Tree(tuple(parents.tolist()))
