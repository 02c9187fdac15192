"""A linear model that gives each comment a vote between -1 and 1, on its own text alone."""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from scipy import sparse
lazy from sklearn.linear_model import Ridge

from gullible.batches import batches
from gullible.corpus.folds import folds, sample
from gullible.corpus.item import Item, is_fake
from gullible.hardware import one_blas_thread
from gullible.storage.memo import Memo
from gullible.text.ngrams import Grams, Tfidf

CHARACTERS = 500  # of a comment
_GRAMS = (Grams("word", 2), Grams("character", 3, cased=True))
_MOST_COMMENTS = 150_000  # that are learnt from; past it, a sample of the threads
_PENALTY = 0.05
_PRIOR_COMMENTS = 5  # shrinks the mean of a short thread
_SMOOTHING = 4  # threads, in the log-count ratios
_FULL_VOTE = 0.7  # of the mean size: most votes saturate, so a crafted comment gains little


def _log_count_ratios(present: sparse.csr_array, truth: np.ndarray) -> np.ndarray:
    """Naive Bayes's weights, which scale the features as in NBSVM (Wang and Manning 2012)."""
    fake, real = truth @ present, ~truth @ present
    share = (fake.sum() + 1) / (fake.sum() + real.sum() + 2)
    ratios = np.log((fake / share + _SMOOTHING) / (real / (1 - share) + _SMOOTHING))
    return (ratios / (np.sqrt(np.mean(ratios**2)) + 1e-9)).astype(np.float32)


class Voter:
    def __init__(self, tfidfs: Sequence[Tfidf], weights: np.ndarray) -> None:
        self.tfidfs, self.weights = tfidfs, weights
        self._votes = Memo[str, float]()

    @classmethod
    def abstaining(cls) -> Self:
        return cls([], np.zeros(0, np.float32))

    @classmethod
    def fit(cls, items: Sequence[Item], targets: np.ndarray, seed: int) -> tuple[Self, np.ndarray]:
        """Ridge regression from a thread's mean comment to its target, such as its label.

        Also returns a vote for each comment in turn, from a fit that left its thread out.
        """

        counts = np.array([len(item.comments) for item in items])
        most = int(len(items) * _MOST_COMMENTS / max(1, int(counts.sum()))) + 1
        chosen = {item.id for item in sample(items, most, seed)}
        learnt = np.array([item.id in chosen for item in items])
        threads = [item for item in items if item.id in chosen]
        texts = [comment[:CHARACTERS] for item in threads for comment in item.comments]
        if not texts:
            return cls.abstaining(), np.zeros(counts.sum())
        owners, truth = np.repeat(np.arange(len(threads)), counts[learnt]), is_fake(threads)
        targets = targets[learnt]
        tfidfs, blocks = zip(*(Tfidf.fit(grams, texts, min_df=3) for grams in _GRAMS), strict=True)
        shares = (1 / (counts[learnt][owners] + _PRIOR_COMMENTS)).astype(np.float32)
        pooling = sparse.csr_array(
            (shares, (owners, np.arange(len(texts)))), shape=(len(threads), len(texts))
        )
        pooled = sparse.hstack([pooling @ block for block in blocks], format="csr")

        def learn(rows: np.ndarray) -> np.ndarray:
            ratios = _log_count_ratios(pooled[rows].sign(), truth[rows])
            ridge = Ridge(_PENALTY, fit_intercept=False, solver="lsqr", tol=1e-3)
            with one_blas_thread():
                ridge.fit(
                    pooled[rows] @ sparse.diags_array(ratios), (targets - targets.mean())[rows]
                )
            return (ridge.coef_ * ratios).astype(np.float32)

        fold, held = folds(threads, 5, seed), np.zeros(len(texts))
        for number in np.unique(fold) if fold.min() < fold.max() else ():
            held = np.where(fold[owners] == number, _products(blocks, learn(fold != number)), held)
        scale = _FULL_VOTE * float(np.abs(held).mean()) + 1e-9
        voter, votes = cls(tfidfs, learn(fold >= 0) / scale), np.zeros(counts.sum())
        rest = [comment for item in items if item.id not in chosen for comment in item.comments]
        votes[np.repeat(learnt, counts)] = (held / scale).clip(-1, 1)
        votes[np.repeat(~learnt, counts)] = voter._vote(rest)
        return voter, votes

    def __call__(self, comments: Sequence[str], form: Callable[[str], str]) -> np.ndarray:
        """`form` folds a comment as the training comments were."""
        if not self.tfidfs:
            return np.zeros(len(comments))
        return np.array(self._votes.values(comments, lambda new: self._vote([*map(form, new)])))

    def _vote(self, comments: Sequence[str]) -> list[float]:
        votes = []
        for batch in batches([comment[:CHARACTERS] for comment in comments], 10_000):
            blocks = [tfidf.transform(batch) for tfidf in self.tfidfs]
            votes += _products(blocks, self.weights.astype(float)).clip(-1, 1).tolist()
        return votes


def _products(blocks: Sequence[sparse.csr_array], weights: np.ndarray) -> np.ndarray:
    parts = np.split(weights, np.cumsum([block.shape[1] for block in blocks]))
    return np.sum([block @ part for block, part in zip(blocks, parts, strict=False)], axis=0)
