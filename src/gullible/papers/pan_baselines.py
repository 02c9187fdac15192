"""The baselines of the PAN 2020 task, as far as their published descriptions fix them."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from torch import Tensor, nn

from gullible.corpus.item import Item, is_fake
from gullible.detectors.adapters.scikit_learn import as_document
from gullible.detectors.neural.network import Network
from gullible.detectors.protocol import Detector, Training
from gullible.hardware import one_blas_thread
from gullible.seeds import rng_for
from gullible.text.tokens import tokenise
from gullible.text.vocabulary import PAD, Vocabulary
from gullible.training.layers import BothWays, masked_mean, spread
from gullible.training.loop import Schedule


def _documents(items: Sequence[Item]) -> list[str]:
    return [as_document(item) for item in items]


def _classifier(training: Training, *steps: Any) -> Detector:
    with one_blas_thread():
        pipeline = make_pipeline(*steps).fit(_documents(training.items), is_fake(training.items))
    return lambda items: pipeline.predict(_documents(items)).astype(float)


def coin(training: Training) -> Detector:
    return lambda items: np.array([rng_for(training.seed, item.id).random() for item in items])


def character_svm(training: Training) -> Detector:
    return _classifier(
        training,
        TfidfVectorizer(analyzer="char", ngram_range=(2, 6), min_df=2),
        LinearSVC(random_state=training.seed),
    )


def word_network(training: Training) -> Detector:
    network = MLPClassifier((32,), learning_rate_init=0.01, random_state=training.seed)
    return _classifier(training, TfidfVectorizer(ngram_range=(1, 3), max_features=20_000), network)


def low_dimensional(training: Training) -> Detector:
    """Rangel et al. (2016): weigh each word by its share in each class, and sum up an account's weights."""
    words, truth = TfidfVectorizer(min_df=2), is_fake(training.items)
    matrix = words.fit_transform(_documents(training.items))
    share = np.asarray(matrix[truth].sum(axis=0) / matrix.sum(axis=0))[0]

    def features(items: Sequence[Item]) -> np.ndarray:
        weights = (
            share[row.indices] if row.nnz else np.array([0.5])
            for row in words.transform(_documents(items))
        )
        return np.array(
            [[w.mean(), w.std(), w.min(), w.max(), np.median(w), (w > 0.5).mean()] for w in weights]
        )

    model = make_pipeline(StandardScaler(), LinearSVC(random_state=training.seed)).fit(
        features(training.items), truth
    )
    return lambda items: model.predict(features(items)).astype(float)


class Lstm(Network):
    """An LSTM over each post, averaged over the timeline."""

    rate = 5e-3
    scoring_batch = 32

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        self.vocabulary = Vocabulary(config["tokens"])
        self.embedding = nn.Embedding(len(self.vocabulary), 32, padding_idx=PAD)
        self.lstm, self.output = BothWays(nn.LSTM, 32, 16), nn.Linear(32, 1)

    @classmethod
    def untrained(cls, training: Training) -> Self:
        return cls(
            {
                "tokens": Vocabulary.fit(
                    map(tokenise, _documents(training.parts.train)), 10_000
                ).tokens
            }
        )

    def schedule(self, rows: int) -> Schedule:
        return Schedule(rows, 16, steps=300, check_every=15, patience=4)

    def logits(self, items: Sequence[Item]) -> Tensor:
        timelines = [item.comments[:100] or [""] for item in items]
        words = torch.tensor(
            self.vocabulary.encode([post for posts in timelines for post in posts], 24)
        )
        posts = self.lstm.ends(self.embedding(words), words != PAD)
        return self.output(masked_mean(*spread(posts, list(map(len, timelines)))))[:, 0]


# Each with its official accuracy on the English test set.
BASELINES: dict[str, tuple[Callable[[Training], Detector], str]] = {
    "random": (coin, ".51"),
    "LSTM": (Lstm.fit, ".56"),
    "character n-gram SVM": (character_svm, ".68"),
    "word n-gram neural network": (word_network, ".69"),
    "low-dimensionality representation": (low_dimensional, ".745"),
}
