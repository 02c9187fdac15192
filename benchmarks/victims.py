"""Two models of the kind that users bring, fitted on PHEME's train part with no tuning."""

import gzip
import json
import os
from functools import cache
from pathlib import Path


def _train_rows():
    with gzip.open(Path(os.environ.get("GULLIBLE_DATA", "data"), "pheme.jsonl.gz")) as file:
        return [row for row in map(json.loads, file) if row["split"] == "train"]


@cache
def _pipeline():
    from sklearn.compose import ColumnTransformer
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    rows = _train_rows()
    columns = ColumnTransformer(
        [
            (name, TfidfVectorizer(min_df=2, sublinear_tf=True), n)
            for n, name in enumerate(("post", "comments"))
        ]
    )
    model = make_pipeline(columns, LogisticRegression(C=10, solver="liblinear"))
    return model.fit(
        _table((row["text"], row["comments"]) for row in rows),
        [row["label"] == "rumour" for row in rows],
    )


def _table(threads):
    import numpy as np

    return np.array([(text, " ".join(comments)) for text, comments in threads], dtype=object)


def tfidf(items):
    """TF-IDF of the post beside TF-IDF of its comments, and logistic regression."""
    return _pipeline().predict_proba(_table((item.text, item.comments) for item in items))[:, 1]


def transformer(out):
    """As a `--model`; it is fitted on first use."""
    if not (out / "transformer").exists():
        _fine_tune(out / "transformer")
    return f"hf:{out / 'transformer'}"


def _fine_tune(folder):
    """The first two layers of MiniLM as a classifier of (post, comments) pairs of 96 tokens."""
    import torch
    import transformers

    from gullible.hardware import mixed_precision
    from gullible.text.encoder import ENGLISH

    transformers.set_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(ENGLISH, model_max_length=96)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        ENGLISH, num_hidden_layers=2, id2label={0: "real", 1: "fake"}
    ).train()
    rows, optimiser = _train_rows(), torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    for batch in torch.randperm(len(rows)).split(32):
        chosen = [rows[n] for n in batch]
        inputs = tokenizer(
            [r["text"] for r in chosen],
            ["\n".join(r["comments"][:12]) for r in chosen],
            truncation=True,
            padding=True,
            return_tensors="pt",
        )
        with mixed_precision():
            loss = model(
                **inputs, labels=torch.tensor([int(r["label"] == "rumour") for r in chosen])
            ).loss
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
