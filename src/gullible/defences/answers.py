"""Querying the model inside a certifying defence: on a post with some of its comments, or none."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gullible.corpus.item import Item, Reply
from gullible.defences.filtering import PLACEHOLDER
from gullible.detectors.protocol import Defence, Detector
from gullible.detectors.scoring import Scored, logit, score_each
from gullible.errors import ModelError
from gullible.storage.memo import Memo

_LOGIT_RANGE = 8.0  # beyond the threshold; further out, rounding of a probability swamps its logit


def clipped_logit(scores: np.ndarray, threshold: float) -> np.ndarray:
    reach = _LOGIT_RANGE + abs(float(logit(threshold)))
    return logit(scores).clip(-reach, reach)


def with_only(item: Item, replies: Sequence[Reply]) -> Item:
    """The item as a model is given it, with no trace of its other comments or their metadata."""
    comments, described = tuple(reply.text for reply in replies), tuple(replies)
    return replace(
        item.as_input(), comments=comments, described=described if item.described else ()
    )


def post_alone(item: Item, placeholder: bool) -> Item:
    return with_only(item, ()).with_comments((PLACEHOLDER,) * placeholder)


def needs_placeholder(inner: Detector, samples: Sequence[Item]) -> bool:
    """Whether the model fails on every one of these posts when its comment list is empty."""
    while isinstance(inner, Defence):
        inner = inner.inner
    try:
        score_each(inner, [post_alone(item, False) for item in samples])
    except ModelError:
        return True
    return False


class Answers:
    """A cache of the inner model's scores, so that a thread that grows costs a call only for what changed."""

    def __init__(self) -> None:
        self._known = Memo[tuple[Item, str], float | str]()

    def __call__(
        self, inner: Detector, posts: Sequence[Item], others: Sequence[Item] = ()
    ) -> Scored:
        """Scores for both in turn. A failure on one of `posts` is not remembered, so it can pass."""

        def ask(new: list[tuple[Item, str]]) -> list[float | str]:
            scores, errors = score_each(inner, [item for item, _ in new], trusted=True)
            return [errors.get(row, score) for row, score in enumerate(scores.tolist())]

        # An item's hash leaves out its metadata, which a model can read.
        keys = [(item, repr((item.extra, item.described))) for item in (*posts, *others)]
        answers = self._known.values(keys, ask)
        errors = {row: answer for row, answer in enumerate(answers) if isinstance(answer, str)}
        self._known.forget(keys[row] for row in errors if row < len(posts))
        return np.array([np.nan if row in errors else a for row, a in enumerate(answers)]), errors
