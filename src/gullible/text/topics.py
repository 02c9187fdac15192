"""LDA topics, and the MALCOM paper's coherency of a comment with its article (section V-A5)."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.special import digamma, entr
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from gullible.seeds import rng_for
from gullible.storage.cache import cached
from gullible.storage.folders import State
from gullible.text.tokens import is_word, tokenise
from gullible.text.vocabulary import Vocabulary

_CANDIDATES = (7, 10, 13, 16)  # the range of k in the paper's code
_KEPT = 2
_WORDS = 1000
_DOCUMENTS = 2500


def topic_words(text: str) -> list[str]:
    tokens = (token.lstrip("#") for token in tokenise(text[:1500]))
    return [
        t
        for t in tokens
        if is_word(t)
        and "'" not in t
        and t not in ENGLISH_STOP_WORDS
        and (len(t) > 2 or not t.isascii())
    ]


def _restored(components: np.ndarray) -> Any:
    model = LatentDirichletAllocation(len(components), mean_change_tol=1e-2)
    model.components_, model.n_features_in_ = components, components.shape[1]
    model.doc_topic_prior_ = 1 / len(components)
    model.exp_dirichlet_component_ = np.exp(
        digamma(components) - digamma(components.sum(axis=1, keepdims=True))
    )
    return model


class Topics:
    """Topic models for the values of k whose topics are most distinctive, the best first."""

    def __init__(self, words: Sequence[str], components: Sequence[np.ndarray]) -> None:
        self.words = list(words)
        self._counter = CountVectorizer(analyzer=topic_words, vocabulary=self.words)
        self._models = [_restored(matrix) for matrix in components]
        self.counts = [len(matrix) for matrix in components]

    @classmethod
    def fit(cls, texts: Sequence[str], seed: int) -> Self:
        def build() -> State:
            sample = [
                texts[i]
                for i in rng_for(seed, "topics").permutation(len(texts))[:_DOCUMENTS].tolist()
            ]
            words = Vocabulary.fit(map(topic_words, sample), _WORDS, min_df=1).tokens
            counts = CountVectorizer(analyzer=topic_words, vocabulary=words).transform(sample)
            fitted = []
            for k in _CANDIDATES:
                model = LatentDirichletAllocation(
                    k, max_iter=8, mean_change_tol=1e-2, random_state=seed % 2**32
                )
                # Entropy as a share of its ceiling: in plain nats the smallest k would always win.
                entropy = entr(model.fit_transform(counts)).sum(axis=1).mean() / np.log(k)
                fitted.append((entropy, k, model.components_))
            return cls(words, [components for *_, components in sorted(fitted)[:_KEPT]]).state()

        return cls.from_state(cached("topics", [list(texts), seed], build))

    def dominant(self, texts: Sequence[str]) -> np.ndarray:
        return self._models[0].transform(self._counter.transform(texts)).argmax(axis=1)

    def top_words(self, topic: int, count: int) -> list[str]:
        return [
            self.words[i]
            for i in np.argsort(-self._models[0].components_[topic], kind="stable")[:count]
        ]

    def _profiles(self, texts: Sequence[str]) -> np.ndarray:
        """Unit topic mixtures side by side, so that a dot product is the mean cosine over k."""
        distinct = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        counts = self._counter.transform(distinct)
        mixtures = [model.transform(counts) for model in self._models]
        profiles = np.hstack([m / np.linalg.norm(m, axis=1, keepdims=True) for m in mixtures])
        profiles[counts.getnnz(axis=1) == 0] = 0  # a text with no topic word agrees with nothing
        return profiles[[distinct[text] for text in texts]] / np.sqrt(len(mixtures))

    def coherency(self, articles: Sequence[str], comments: Sequence[str]) -> np.ndarray:
        """For each pair, the cosine similarity of their topics."""
        if not comments:
            return np.zeros(0)
        return (self._profiles(articles) * self._profiles(comments)).sum(axis=1)

    def state(self) -> State:
        arrays = {str(number): model.components_ for number, model in enumerate(self._models)}
        return State("topics", {"words": self.words}, arrays)

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state.config["words"], [state.arrays[str(n)] for n in range(len(state.arrays))])
