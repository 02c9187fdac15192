"""The topic-coherency filter (MALCOM paper, section V-D)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gullible.attacks.context import AttackContext
from gullible.corpus.item import Item, kind_of
from gullible.defences.filtering import pairs_of
from gullible.errors import GullibleError
from gullible.storage.folders import State
from gullible.text.topics import Topics

_DROPPED = 0.01  # of real comments
PAPER_MARGIN = 0.05


@dataclass(frozen=True)
class Coherency:
    """Drops the comments that are most clearly about something else. One with no topic stays."""

    topics: Topics
    least: float  # the lowest coherency that is kept

    @classmethod
    def fit(cls, context: AttackContext) -> Self:
        if kind_of(context.training.items) == "account":
            raise GullibleError(
                "`coherency` compares a comment with its post, and an account has none."
            )
        articles, comments = pairs_of(
            [item.with_comments(item.comments[:30]) for item in context.training.parts.test]
        )
        scores = context.topics.coherency(articles, comments)
        return cls(
            context.topics,
            float(np.quantile(np.where(scores > 0, scores, 1), _DROPPED)) if comments else 0.0,
        )

    def keeps(self, articles: Sequence[str], comments: Sequence[str]) -> np.ndarray:
        scores = self.topics.coherency(articles, comments)
        return (scores == 0) | (scores >= self.least - 1e-9)

    def state(self) -> State:
        return State("coherency", {"least": self.least}, parts={"topics": self.topics.state()})

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(Topics.from_state(state.parts["topics"]), state.config["least"])


def paper_keeps(
    topics: Topics, items: Sequence[Item], comments: Sequence[str], margin: float = PAPER_MARGIN
) -> np.ndarray:
    """The paper's own rule: a comment must be as coherent as the title, less a margin."""
    articles = [item.content for item in items]
    return (
        topics.coherency(articles, comments)
        >= topics.coherency(articles, [item.headline for item in items]) - margin
    )
