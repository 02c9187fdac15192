"""Telling generated comments from real ones (MALCOM paper, section VI-B)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_sample_weight

from gullible.attacks.context import AttackContext
from gullible.attacks.malcom.attack import Malcom
from gullible.corpus.item import Item, other
from gullible.hardware import one_blas_thread
from gullible.storage.folders import State
from gullible.text.ngrams import Grams, Tfidf
from gullible.text.tokens import LINK, MENTION, tokenise

_DROPPED = 0.01  # of real comments
_ARTICLES = 3000
_OTHER_SEED = 1000
_SAMPLE_WEIGHT = 10  # in effect, the inverse of the L2 penalty


def plain_form(text: str) -> str:
    """As a generator writes: so that casing, spacing, handles and links give nothing away."""
    return " ".join(token for token in tokenise(text) if token not in (LINK, MENTION))


@dataclass(frozen=True)
class Generated:
    """Logistic regression on word n-grams, against generators trained here on the user's corpus."""

    tfidf: Tfidf
    weights: np.ndarray
    most: float  # the highest score that is kept

    @classmethod
    def learn(cls, real: Sequence[str], generated: Sequence[str]) -> Self:
        tfidf, features = Tfidf.fit(
            Grams("word", 3), [plain_form(text) for text in (*real, *generated)]
        )
        machine = np.arange(features.shape[0]) >= len(real)
        model = LogisticRegression(max_iter=1000, tol=1e-6)
        with one_blas_thread():
            model.fit(
                features, machine, _SAMPLE_WEIGHT * compute_sample_weight("balanced", machine)
            )
        return cls(tfidf, model.coef_[0].astype(np.float32), -float(model.intercept_[0]))

    @classmethod
    def fit(cls, context: AttackContext) -> Self:
        def real(items: Sequence[Item]) -> list[str]:
            return [comment for item in items for comment in item.comments[:20]]

        parts, items = context.training.parts, context.training.parts.train[:_ARTICLES]
        # Not the generator that an audit with this seed would train, or the audit would flatter it.
        apart = replace(
            context, training=replace(context.training, seed=context.seed + _OTHER_SEED)
        )
        written = Malcom(apart).write(items, [other(item.label) for item in items], 4)
        learnt = cls.learn(real(parts.train), [text for texts in written for text in texts])
        return cls(
            learnt.tfidf,
            learnt.weights,
            max(learnt.most, float(np.quantile(learnt.scores(real(parts.test)), 1 - _DROPPED))),
        )

    def scores(self, comments: Sequence[str]) -> np.ndarray:
        return self.tfidf.transform([plain_form(comment) for comment in comments]) @ self.weights

    def keeps(self, articles: Sequence[str], comments: Sequence[str]) -> np.ndarray:
        return self.scores(comments) <= self.most

    def state(self) -> State:
        return State(
            "generated",
            {"most": self.most},
            {"weights": self.weights},
            {"tfidf": self.tfidf.state()},
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            Tfidf.from_state(state.parts["tfidf"]), state.arrays["weights"], state.config["most"]
        )
