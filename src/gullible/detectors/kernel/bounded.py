"""`bounded`: the `post` detector, plus comment votes whose influence is bounded."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit

from gullible.corpus.item import Item, Kind, is_fake
from gullible.detectors.certificate import MOST_K, certified_k
from gullible.detectors.kernel.explanations import strongest
from gullible.detectors.kernel.post import Post
from gullible.detectors.kernel.tally import Ballots, VoteTally
from gullible.detectors.kernel.voter import Voter
from gullible.detectors.protocol import Training
from gullible.storage.folders import State
from gullible.storage.memo import Memo
from gullible.text.ngrams import Tfidf

_LEARNT_FROM = 100  # comments of each thread


def held_out_ballots(
    items: Sequence[Item], targets: np.ndarray, training: Training
) -> tuple[Voter, Ballots]:
    """A voter, and each item's votes with that item left out.

    Only a long thread's first comments are read, and their votes repeat to stand for the rest.
    """
    cut = [item.with_comments(item.comments[:_LEARNT_FROM]) for item in items]
    voter, votes = Voter.fit(cut, targets, training)
    counts = np.array([len(item.comments) for item in items])
    each = np.split(votes, counts.clip(max=_LEARNT_FROM).cumsum())
    return voter, Ballots(np.concatenate(list(map(np.resize, each, counts, strict=False))), counts)


class Bounded:
    kinds: ClassVar[tuple[Kind, ...]] = ("thread",)

    def __init__(self, post: Post, voter: Voter, tally: VoteTally) -> None:
        self.post, self.tally = post, tally
        self.voter = voter if tally.weight else Voter.abstaining()
        self._posts = Memo[Item, float](20_000)

    @classmethod
    def fit(cls, training: Training) -> Self:
        post, items = Post.fit(training), [*training.items, *training.planted]
        voter, ballots = held_out_ballots(items, 1.0 * is_fake(items), training)
        return cls(
            post, voter, VoteTally.fit(post.out_of_fold[: len(items)], ballots, is_fake(items), 1)
        )

    def ballots(self, items: Sequence[Item]) -> Ballots:
        comments = [comment for item in items for comment in item.comments]
        counts = np.array([len(item.comments) for item in items], int)
        return Ballots(self.voter(comments, self.post.form), counts)

    def _post_logits(self, items: Sequence[Item]) -> np.ndarray:
        bare = [Item("", item.text, item.title) for item in items]
        return self.tally.slope * np.array(self._posts.values(bare, self.post.logits))

    def logits(self, items: Sequence[Item]) -> np.ndarray:
        return self._post_logits(items) + self.tally.comment_logits(self.ballots(items))

    def logit_bounds(self, items: Sequence[Item]) -> tuple[np.ndarray, np.ndarray]:
        """[items, 0..MOST_K]: the lowest and highest logit after up to j added and removed comments."""
        post, ballots = self._post_logits(items)[:, None], self.ballots(items)
        lowest, highest = (
            post + self.tally.worst_comment_logits(ballots, np.full(len(items), sign), MOST_K)
            for sign in (1, -1)
        )
        return lowest, highest

    def __call__(self, items: Sequence[Item]) -> np.ndarray:
        return expit(self.logits(items))

    def certified_k(self, items: Sequence[Item], threshold: float) -> np.ndarray:
        return certified_k(*self.logit_bounds(items), threshold)

    def explain(self, items: Sequence[Item]) -> list[dict[str, Any]]:
        explained = self.post.explain(items)
        for item, reasons in zip(items, explained, strict=True):
            ballots = self.ballots([item])
            share = self.tally.weight / (len(item.comments) + self.tally.prior)
            reasons["comments"] = strongest(item.comments, share * ballots.votes)
            reasons["comment_count"] = round(float(self.tally.crowd_of(ballots.counts)[0]), 4)
        return explained

    def state(self) -> State:
        parts = {str(n): tfidf.state() for n, tfidf in enumerate(self.voter.tfidfs)}
        parts = {"post": self.post.state(), **parts}
        return State("bounded", asdict(self.tally), {"weights": self.voter.weights}, parts)

    @classmethod
    def from_state(cls, state: State) -> Self:
        tfidfs = [Tfidf.from_state(part) for name, part in state.parts.items() if name != "post"]
        voter = Voter(tfidfs, state.arrays["weights"])
        return cls(Post.from_state(state.parts["post"]), voter, VoteTally(**state.config))
