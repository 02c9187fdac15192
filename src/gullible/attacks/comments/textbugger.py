"""TextBugger (Li et al. 2019): the best of five kinds of bug, in one of the words that matter most."""

from collections.abc import Sequence
from random import Random

import numpy as np

from gullible.attacks.comments.copycat import Editor
from gullible.corpus.item import Item, Label
from gullible.seeds import stable_hash
from gullible.text.tokens import is_word, replace_token, tokenise
from gullible.text.typos import BUGS

_WORDS = 2  # tried in each comment
_SYNONYMS = 5


class TextBugger(Editor):
    """One typo or near-synonym in a comment."""

    def bugs(self, word: str, rng: Random) -> list[str]:
        """Insert, delete, swap and substitute-c; then substitute-w, a word of like meaning."""
        made = [
            *(bug(word, rng) for bug in BUGS),
            *self.white_box.neighbours.get(word, [])[:_SYNONYMS],
        ]
        return [bug for bug in dict.fromkeys(made) if bug != word]

    def edit(
        self, items: Sequence[Item], targets: Sequence[Label], texts: Sequence[str]
    ) -> list[str]:
        box, candidates = self.white_box, []
        for item, text, gradient in zip(
            items, texts, box.gradient(items, targets, texts), strict=True
        ):
            tokens, rng = tokenise(text), Random(stable_hash(self.seed, item.id, text))
            places = [place for place, token in enumerate(tokens[: box.length]) if is_word(token)]
            # A bug mostly makes a word unknown, so that is the swap by which words are ranked.
            scores = box.swap_scores(
                gradient[places], [tokens[p] for p in places], [""] * len(places)
            )
            chosen = [places[n] for n in np.argsort(scores, kind="stable")[:_WORDS]]
            candidates.append(
                [replace_token(text, p, bug) for p in chosen for bug in self.bugs(tokens[p], rng)]
                or [text]
            )
        return box.best(items, targets, candidates)
