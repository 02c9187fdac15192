"""A linear model that gives each comment a vote between -1 and 1, on its own text alone."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

import numpy as np
from scipy import sparse
lazy from scipy.sparse.linalg import lsqr

from gullible.batches import batches
from gullible.corpus.folds import folds, sample
from gullible.corpus.item import Item, is_fake
from gullible.detectors.protocol import Training
from gullible.hardware import one_blas_thread
from gullible.storage.memo import Memo
from gullible.text.folding import canonical
from gullible.text.ngrams import Grams, Tfidf

CHARACTERS = 500  # of a comment
_GRAMS = (Grams("word", 2), Grams("character", 3, cased=True))
_MOST_COMMENTS = 150_000  # that are learnt from; past it, a sample of the threads
_PENALTY, _RESIDUAL = 0.05, 1e-3
_PRIOR_COMMENTS = 5  # shrinks the mean of a short thread
_SMOOTHING = 4  # threads, in the log-count ratios
_FULL_VOTE = 0.7  # of the mean size: most votes saturate, so a crafted comment gains little


def _log_count_ratios(present: sparse.csr_array, truth: np.ndarray) -> np.ndarray:
    """Naive Bayes's weights, which scale the features as in NBSVM (Wang and Manning 2012)."""
    fake, real = truth @ present, ~truth @ present
    share = (fake.sum() + 1) / (fake.sum() + real.sum() + 2)
    ratios = np.log((fake / share + _SMOOTHING) / (real / (1 - share) + _SMOOTHING))
    return (ratios / (np.sqrt(np.mean(ratios**2)) + 1e-9)).astype(np.float32)


class _CommentDesign:
    """The design matrix of some threads' comments: all of a fit that does not depend on labels."""

    def __init__(self, threads: Sequence[Item]) -> None:
        texts = [canonical(text)[:CHARACTERS] for item in threads for text in item.comments]
        counts = np.array([len(item.comments) for item in threads])
        self.owners = np.repeat(np.arange(len(threads)), counts)
        fitted = (Tfidf.fit(grams, texts, min_df=3) for grams in _GRAMS)
        self.tfidfs, self.blocks = zip(*fitted, strict=True)
        shares = (1 / (counts[self.owners] + _PRIOR_COMMENTS)).astype(np.float32)
        cells = self.owners.astype(np.int32), np.arange(len(texts), dtype=np.int32)
        pooling = sparse.csr_array((shares, cells), shape=(len(threads), len(texts)))
        self.pooled = sparse.hstack([pooling @ block for block in self.blocks], format="csr")
        self.pooled.sum_duplicates()  # sorted once here, and not in each fold

    def weights(self, rows: np.ndarray, truth: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Ridge regression on the threads in `rows`."""
        features = self.pooled[rows]
        ratios = _log_count_ratios(features.sign(), truth[rows])
        features.data *= ratios[features.indices]
        centred = (targets - targets.mean())[rows].astype(np.float32)
        with one_blas_thread():
            solved = lsqr(features, centred, _PENALTY**0.5, atol=_RESIDUAL, btol=_RESIDUAL)[0]
        return (solved * ratios).astype(np.float32)


class Voter:
    def __init__(self, tfidfs: Sequence[Tfidf], weights: np.ndarray) -> None:
        self.tfidfs, self.weights = tfidfs, weights
        self._votes = Memo[str, float]()

    @classmethod
    def abstaining(cls) -> Self:
        return cls([], np.zeros(0, np.float32))

    @classmethod
    def fit(
        cls, items: Sequence[Item], targets: np.ndarray, training: Training
    ) -> tuple[Self, np.ndarray]:
        """Ridge regression from a thread's mean comment to its target, such as its label.

        Also returns a vote for each comment in turn, from a fit that left its thread out.
        """
        counts = np.array([len(item.comments) for item in items])
        most = int(len(items) * _MOST_COMMENTS / max(1, int(counts.sum()))) + 1
        chosen = {item.id for item in sample(items, most, training.seed)}
        learnt = np.array([item.id in chosen for item in items])
        threads = [item for item in items if item.id in chosen]
        if not counts[learnt].any():
            return cls.abstaining(), np.zeros(counts.sum())
        design = training.reused(cls, threads, partial(_CommentDesign, threads))
        learn = partial(design.weights, truth=is_fake(threads), targets=targets[learnt])
        fold, held = folds(threads, 5, training.seed), np.zeros(len(design.owners))
        for number in np.unique(fold) if fold.min() < fold.max() else ():
            left_out = fold[design.owners] == number
            held[left_out] = _products(design.blocks, learn(fold != number))[left_out]
        scale = _FULL_VOTE * float(np.abs(held).mean()) + 1e-9
        voter, votes = cls(design.tfidfs, learn(fold >= 0) / scale), np.zeros(counts.sum())
        rest = [canonical(c) for item in items if item.id not in chosen for c in item.comments]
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
