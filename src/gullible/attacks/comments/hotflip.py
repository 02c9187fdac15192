"""HotFlip (Ebrahimi et al. 2018): one word is swapped for a similar one, chosen by gradient."""

from collections.abc import Sequence

import numpy as np

from gullible.attacks.comments.copycat import Editor
from gullible.corpus.item import Item, Label
from gullible.text.tokens import replace_token, tokenise

_CHECKED = 5  # the best swaps by first-order score, whose true loss is then measured


class HotFlip(Editor):
    """One word of a comment swapped, chosen by gradient."""

    def edit(
        self, items: Sequence[Item], targets: Sequence[Label], texts: Sequence[str]
    ) -> list[str]:
        box, candidates = self.white_box, []
        for text, gradient in zip(texts, box.gradient(items, targets, texts), strict=True):
            tokens = tokenise(text)
            swaps = [
                (place, new)
                for place, old in enumerate(tokens[: box.length])
                for new in box.neighbours.get(old, ())
            ]
            places = [place for place, _ in swaps]
            scores = box.swap_scores(
                gradient[places], [tokens[p] for p in places], [new for _, new in swaps]
            )
            candidates.append(
                [
                    replace_token(text, *swaps[n])
                    for n in np.argsort(scores, kind="stable")[:_CHECKED]
                ]
                or [text]
            )
        return box.best(items, targets, candidates)
