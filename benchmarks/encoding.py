"""Our encoder beside sentence-transformers, and beside the processor's limit, in one run."""

import os
import tempfile
import time
import timeit
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import torch
import transformers
from common import PHEME, corpus, peer, show
from sklearn.linear_model import LogisticRegression

from gullible.corpus.item import is_fake
from gullible.corpus.splits import split_corpus
from gullible.hardware import has_bfloat16
from gullible.stats import proportion
from gullible.text.encoder import ENGLISH, Encoder


@contextmanager
def _uncached(bfloat16):
    with (
        tempfile.TemporaryDirectory() as cache,
        patch.dict(os.environ, GULLIBLE_CACHE=cache),
        patch("gullible.text.encoder.has_bfloat16", return_value=bfloat16),
    ):
        encoder = Encoder(ENGLISH)
        encoder.encode(["warming up"])
        yield encoder


def _least_seconds(folder, texts, bfloat16):
    """The model's linear layers alone, at the best rate of one large matrix product."""
    layers = transformers.AutoModel.from_pretrained(folder).encoder.modules()
    weights = sum(layer.weight.numel() for layer in layers if isinstance(layer, torch.nn.Linear))
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokens = sum(map(len, tokenizer(texts, truncation=True, max_length=256)["input_ids"]))
    square = torch.randn(2048, 2048, dtype=torch.bfloat16 if bfloat16 else torch.float32)
    seconds = min(timeit.repeat(lambda: square @ square, number=1, repeat=30))
    return seconds * weights * tokens / len(square) ** 3


def encoder():
    split = split_corpus(corpus(PHEME), 0)
    texts = [item.text for item in (*split.train, *split.test)]

    def row(name, seconds, vectors, *more):
        model = LogisticRegression(alpha=0.1, max_iter=1000)
        model.fit(vectors[: len(split.train)], is_fake(split.train))
        right = model.predict(vectors[len(split.train) :]) == is_fake(split.test)
        return [name, f"{len(texts) / seconds:.0f}", proportion(right), *more]

    rows = []
    for bfloat16 in (True, False) if has_bfloat16() else (False,):
        with _uncached(bfloat16) as ours:
            started = time.perf_counter()
            vectors = ours.encode(texts)
            seconds = time.perf_counter() - started
        with _uncached(bfloat16) as ours:
            alone = np.vstack([ours.encode([text]) for text in texts[:300]])
        limit = len(texts) / _least_seconds(ours.folder, texts, bfloat16)
        gap = np.abs(alone - vectors[:300]).max()
        name = "Gullible" if bfloat16 else "Gullible without bfloat16"
        rows.append(row(name, seconds, vectors, f"{limit:.0f}", f"{gap:.1g}"))
    theirs = peer("sentence-transformers", {"model": ENGLISH, "texts": texts})[0]
    rows.append(row("sentence-transformers", theirs["seconds"], theirs["vectors"], None, None))
    columns = ["texts a second", "accuracy of a linear model", "limit", "alone against in a batch"]
    show("Encoding PHEME's posts", ["encoder", *columns], rows)
