"""`ngrams` reads no comments and needs no encoder: logistic regression on the post's TF-IDF."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.special import expit

from gullible.corpus.item import Item, Kind, is_fake
from gullible.detectors.kernel.views import NgramView, texts_of, view_from_state
from gullible.detectors.protocol import Training
from gullible.hardware import one_blas_thread
from gullible.storage.folders import State
from gullible.text.ngrams import Grams, Tfidf

_VIEWS = {"content": Grams("word", 2), "opening": Grams("character", 4, cased=True)}


class Ngrams:
    kinds: ClassVar[tuple[Kind, ...]] = ("thread", "article")
    needs_encoder = False

    def __init__(self, views: Sequence[NgramView], offset: float) -> None:
        self.views, self.offset = views, offset

    @classmethod
    def fit(cls, training: Training) -> Self:
        from sklearn.linear_model import LogisticRegression

        items = training.items
        fitted = [Tfidf.fit(grams, texts_of(part, items)) for part, grams in _VIEWS.items()]
        model = LogisticRegression(C=5, solver="liblinear", dual=True, max_iter=300, random_state=0)
        with one_blas_thread():
            model.fit(sparse.hstack([own for _, own in fitted], format="csr"), is_fake(items))
        weights = np.split(model.coef_.T.astype(np.float32), [fitted[0][1].shape[1]])
        views = map(NgramView, _VIEWS, (tfidf for tfidf, _ in fitted), weights)
        return cls(list(views), float(model.intercept_[0]))

    def __call__(self, items: Sequence[Item]) -> np.ndarray:
        items = [item.normalised() for item in items]
        return expit(sum(view.scores(items)[:, 0] for view in self.views) + self.offset)

    def state(self) -> State:
        parts = {view.part: view.state() for view in self.views}
        return State("ngrams", {"offset": self.offset}, parts=parts)

    @classmethod
    def from_state(cls, state: State) -> Self:
        views = [view_from_state(part) for part in state.parts.values()]
        return cls([view for view in views if isinstance(view, NgramView)], state.config["offset"])
