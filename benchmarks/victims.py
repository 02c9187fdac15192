"""Models of the kind that users bring, fitted on a corpus's train part with no tuning."""

import gzip
import json
import os
from functools import cache
from pathlib import Path
from types import SimpleNamespace


def _train_rows(corpus="pheme"):
    with gzip.open(Path(os.environ.get("GULLIBLE_DATA", "data"), f"{corpus}.jsonl.gz")) as file:
        return [row for row in map(json.loads, file) if row["split"] == "train"]


def _post(item):
    return f"{item.title} {item.text}".strip()


def _comments(item):
    return " ".join(item.comments)


def _joined(item):
    return f"{_post(item)} {_comments(item)}"


LAYOUTS = {"columns": (_post, _comments), "joined": (_joined,)}


class Linear:
    """Logistic regression on TF-IDF: of the post beside its comments, or of the two joined."""

    def __init__(self, corpus, layout, **options):
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.linear_model import LogisticRegression

        items = [SimpleNamespace(**{"title": ""} | row) for row in _train_rows(corpus)]
        self.blocks = {
            read: TfidfVectorizer(min_df=2, sublinear_tf=True, **options).fit(map(read, items))
            for read in LAYOUTS[layout]
        }
        self.model = LogisticRegression(C=10, solver="liblinear").fit(
            self._features(items), [item.label in ("rumour", "rumor", "fake") for item in items]
        )

    def _features(self, items):
        from scipy import sparse

        return sparse.hstack([own.transform(map(read, items)) for read, own in self.blocks.items()])

    def __call__(self, items):
        return self.model.predict_proba(self._features(items))[:, 1]

    def oracle(self):
        from oracle import Oracle

        read, vectoriser = list(self.blocks.items())[-1]
        return Oracle(vectoriser, self.model.coef_[0, -len(vectoriser.idf_) :], read)


@cache
def linear(corpus, layout):
    """Chinese is read by characters and pairs of them."""
    chinese = {"analyzer": "char", "ngram_range": (1, 2)} if corpus == "weibo-threads" else {}
    return Linear(corpus, layout, **chinese)


def tfidf(items):
    return linear("pheme", "columns")(items)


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
