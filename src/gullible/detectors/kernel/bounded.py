"""`bounded`: the `post` detector, plus comment votes whose influence is bounded.

    logit = post + crowd(n) + weight * sum(votes) / (n + prior)

Each of the n comments votes between -1 and 1, on its own text alone. `crowd` is a fitted curve of
the comment count. So the worst that j more comments can do is known exactly, and fitting charges
for it.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from scipy import optimize, sparse
from scipy.special import expit

from gullible.corpus.folds import folds
from gullible.corpus.item import Item, Kind, is_fake
from gullible.detectors.certificate import MOST_K, certified_k
from gullible.detectors.kernel.explanations import strongest
from gullible.detectors.kernel.post import Post
from gullible.detectors.protocol import Training
from gullible.hardware import one_blas_thread
from gullible.storage.folders import State
from gullible.storage.memo import Memo
from gullible.text.ngrams import Grams, Tfidf

_GRAMS = (Grams("word", 2), Grams("character", 3, cased=True))
_COMMENT_CHARACTERS = 500
_LEARNT_FROM = 100  # comments of each thread
_KNOTS = np.log1p([0, 1, 3, 8, 20, 60, 200])
_PRIORS = (5, 15, 40)
_CAUTION = 0.1  # the share of the loss that is taken under the worst single comment
_STIFFNESS = 2.0


def _crowd(counts: np.ndarray) -> np.ndarray:
    """[..., knots]: the weight of each knot in a curve that is straight in log(1 + n), then flat."""
    return np.stack(
        [np.interp(np.log1p(counts), _KNOTS, corner) for corner in np.eye(len(_KNOTS))], axis=-1
    )


def _comments(items: Sequence[Item]) -> tuple[list[str], np.ndarray]:
    owners = np.repeat(np.arange(len(items)), [len(item.comments) for item in items])
    return [comment[:_COMMENT_CHARACTERS] for item in items for comment in item.comments], owners


class Bounded:
    kinds: ClassVar[tuple[Kind, ...]] = ("thread",)

    def __init__(
        self, post: Post, tfidfs: Sequence[Tfidf], weights: np.ndarray, config: dict[str, Any]
    ) -> None:
        self.post, self.tfidfs, self.weights, self.config = post, tfidfs, weights, config
        self._votes, self._posts = Memo[str, float](), Memo[Item, float](20_000)

    @classmethod
    def fit(cls, training: Training) -> Self:
        from sklearn.linear_model import Ridge  # half a second that scoring need not wait

        post, items = Post.fit(training), [*training.items, *training.planted]
        truth, counts = is_fake(items), np.array([len(item.comments) for item in items])
        texts, owners = _comments(
            [item.with_comments(item.comments[:_LEARNT_FROM]) for item in items]
        )
        tfidfs, blocks = zip(*(Tfidf.fit(grams, texts, min_df=3) for grams in _GRAMS), strict=True)
        features, read = sparse.hstack(blocks, format="csr"), counts.clip(1, _LEARNT_FROM)
        pooling = sparse.csr_array(
            ((1 / (read[owners] + _PRIORS[0])).astype(np.float32), (owners, np.arange(len(texts)))),
            shape=(len(items), len(texts)),
        )
        pooled, unexplained = pooling @ features, truth - expit(post.out_of_fold)

        def learn(rows: np.ndarray) -> np.ndarray:
            with one_blas_thread():
                ridge = Ridge(0.5, fit_intercept=False, solver="lsqr")
                return ridge.fit(pooled[rows], unexplained[rows]).coef_

        fold, held = folds(items, 5, training.seed), np.zeros(len(texts))
        for number in np.unique(fold) if fold.min() < fold.max() else ():
            held = np.where(fold[owners] == number, features @ learn(fold != number), held)
        scale = np.abs(held).mean() + 1e-9  # many votes are then full: a loud one gains nothing
        totals = np.bincount(owners, (held / scale).clip(-1, 1), len(items)) * counts / read
        fits = [_balance(post.out_of_fold, counts, totals, truth, prior) for prior in _PRIORS]
        # Comments are read only where they pay for their parameters (Schwarz's criterion).
        price = (len(_KNOTS) + 1) * np.log(len(items)) / 2
        deaf = np.logaddexp(0, np.where(truth, -1, 1) * post.out_of_fold).sum() - price
        loss, config = min(fits, key=lambda fit: fit[0])
        if loss > deaf:
            return cls(
                post,
                [],
                np.zeros(0, np.float32),
                config | {"crowd": [0.0] * len(_KNOTS), "weight": 0.0},
            )
        weights = learn(np.ones(len(items), bool)) / scale
        return cls(post, tfidfs, weights.astype(np.float32), config)

    def votes(self, comments: Sequence[str]) -> np.ndarray:
        if not self.tfidfs:
            return np.zeros(len(comments))
        return np.array(self._votes.values(comments, self._vote))

    def _vote(self, comments: Sequence[str]) -> list[float]:
        features = sparse.hstack([tfidf.transform(comments) for tfidf in self.tfidfs], format="csr")
        return (features @ self.weights.astype(float)).clip(-1, 1).tolist()

    def _logits(self, items: Sequence[Item], added: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[items, len(added)]: the logit with that many abstaining comments, and how far votes move it."""
        texts, owners = _comments([item.normalised() for item in items])
        totals = np.bincount(owners, self.votes(texts), len(items))[:, None]
        counts = np.array([len(item.comments) for item in items])[:, None] + added
        share = self.config["weight"] / (counts + self.config["prior"])
        bare = [Item("", item.text, item.title) for item in items]
        post = np.array(self._posts.values(bare, self.post.logits))[:, None]
        return post + _crowd(counts) @ self.config["crowd"] + share * totals, share * added

    def __call__(self, items: Sequence[Item]) -> np.ndarray:
        return expit(self._logits(items, np.zeros(1))[0][:, 0])

    def certified_k(self, items: Sequence[Item], threshold: float) -> np.ndarray:
        centre, swing = self._logits(items, np.arange(MOST_K + 1))
        return certified_k(centre - swing, centre + swing, threshold)

    def explain(self, items: Sequence[Item]) -> list[dict[str, Any]]:
        explained = self.post.explain(items)
        for item, reasons in zip(items, explained, strict=True):
            share = self.config["weight"] / (len(item.comments) + self.config["prior"])
            reasons["comments"] = strongest(item.comments, share * self.votes(_comments([item])[0]))
            reasons["comment_count"] = round(
                float(_crowd(np.array(len(item.comments))) @ self.config["crowd"]), 4
            )
        return explained

    def state(self) -> State:
        parts = {"post": self.post.state()} | {
            str(n): tfidf.state() for n, tfidf in enumerate(self.tfidfs)
        }
        return State("bounded", self.config, {"weights": self.weights}, parts)

    @classmethod
    def from_state(cls, state: State) -> Self:
        tfidfs = [Tfidf.from_state(part) for name, part in state.parts.items() if name != "post"]
        return cls(
            Post.from_state(state.parts["post"]), tfidfs, state.arrays["weights"], state.config
        )


def _balance(
    post: np.ndarray, counts: np.ndarray, totals: np.ndarray, truth: np.ndarray, prior: int
) -> tuple[float, dict[str, Any]]:
    """Fit the curve and the weight to held-out scores, against clean and attacked threads both."""
    sign = np.where(truth, 1, -1)
    clean = np.column_stack([_crowd(counts), totals / (counts + prior)])
    attacked = np.column_stack([_crowd(counts + 1), (totals - sign) / (counts + 1 + prior)])
    design, shares = (
        np.vstack([clean, attacked]) * np.tile(sign, 2)[:, None],
        np.repeat([1 - _CAUTION, _CAUTION], len(sign)),
    )
    steps = np.diff(np.eye(len(_KNOTS), len(_KNOTS) + 1), axis=0)

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        margins, bends = np.tile(sign * post, 2) + design @ parameters, steps @ parameters
        value = shares @ np.logaddexp(0, -margins) + _STIFFNESS * bends @ bends
        return value, 2 * _STIFFNESS * steps.T @ bends - design.T @ (shares * expit(-margins))

    bounds = [(None, None)] * len(_KNOTS) + [(0, 10)]
    best = optimize.minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds)
    return best.fun, {"crowd": best.x[:-1].tolist(), "weight": float(best.x[-1]), "prior": prior}
