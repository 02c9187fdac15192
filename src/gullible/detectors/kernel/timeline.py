"""`timeline`: an account by the word and character n-grams of all its posts, in any language."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from gullible.corpus.folds import cross_validation
from gullible.corpus.item import Item, Kind, is_fake
from gullible.detectors.kernel.detector import KernelDetector
from gullible.detectors.kernel.explanations import strongest
from gullible.detectors.kernel.views import View
from gullible.detectors.protocol import Training
from gullible.detectors.rule import POST_COUNTS
from gullible.stats import balanced_accuracy
from gullible.text.ngrams import Grams

_KEPT_EDGE = 0.75  # of the whole timeline's accuracy above chance
_SAMPLE = 1500


class Timeline(KernelDetector):
    kinds: ClassVar[tuple[Kind, ...]] = ("account",)
    needs_encoder = False

    @classmethod
    def views_for(cls, items: Sequence[Item]) -> list[View]:
        return [
            View("posts", Grams("word", 2), min_df=5),
            View("posts", Grams("character", 5), 2, min_df=5),
        ]

    @classmethod
    def least_posts(cls, training: Training) -> int:
        """The fewest posts that keep most of the accuracy, by cross-validation on cut timelines."""
        items = training.items[:: -(-len(training.items) // _SAMPLE)]
        usual = int(np.median([len(set(item.comments)) for item in items]))
        counts = [count for count in POST_COUNTS if count <= max(1, usual // 2)]
        scores, held = [], []
        for split in cross_validation(items, 3, training.seed):
            if split.train and split.test:
                detector = cls.fit(replace(training, items=split.train, planted=()))
                cuts = [
                    [item.with_comments(item.comments[:n]) for item in split.test] for n in counts
                ]
                scores.append([detector(cut) for cut in (*cuts, split.test)])
                held += split.test
        if not held:
            return counts[-1]
        edges = [balanced_accuracy(is_fake(held), p >= 0.5) - 0.5 for p in np.hstack(scores)]
        return next(
            (n for n, edge in zip(counts, edges, strict=False) if edge >= _KEPT_EDGE * edges[-1]),
            counts[-1],
        )

    def explain(self, items: Sequence[Item]) -> list[dict[str, Any]]:
        """Each post's logit as a timeline of its own, less that of an empty one."""
        explained = []
        for item in items:
            posts = list(dict.fromkeys(item.comments))
            empty, *alone = self.logits(
                [item.with_comments(()), *(item.with_comments([post]) for post in posts)]
            )
            explained.append({"posts": strongest(posts, np.array(alone) - empty)})
        return explained
