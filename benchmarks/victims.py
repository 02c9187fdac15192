"""Models of the kind that users bring, fitted on a corpus's train part with no tuning."""

import gzip
import json
import os
from functools import cache
from pathlib import Path
from types import SimpleNamespace

FAKE = ("rumour", "rumor", "fake")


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

    def __init__(self, corpus, layout, keep=None, class_weight=None, **options):
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.linear_model import LogisticRegression

        items = [
            SimpleNamespace(**{"title": "", "comments": []} | row) for row in _train_rows(corpus)
        ]
        items = [item for item in items if keep is None or item.id in keep]
        self.blocks = {
            read: TfidfVectorizer(min_df=2, sublinear_tf=True, **options).fit(map(read, items))
            for read in LAYOUTS[layout]
        }
        self.model = LogisticRegression(
            alpha=0.1, solver="newton-cg", class_weight=class_weight
        ).fit(self._features(items), [item.label in FAKE for item in items])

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
def linear(corpus, layout, keep=None, class_weight=None):
    """Chinese is read by characters and pairs of them. `keep` has the ids to fit on, if not all."""
    chinese = {"analyzer": "char", "ngram_range": (1, 2)} if corpus == "weibo-threads" else {}
    return Linear(corpus, layout, keep, class_weight, **chinese)


def tfidf(items):
    return linear("pheme", "columns")(items)


def transformer(out, corpus="pheme"):
    """As a `--model`; it is fitted on first use."""
    folder = out / ("transformer" if corpus == "pheme" else f"transformer-{corpus}")
    if not folder.exists():
        _fine_tune(folder, corpus)
    return f"hf:{folder}"


def _fine_tune(folder, corpus):
    """The first two layers of MiniLM as a classifier of (post, comments) pairs of 96 tokens."""
    import torch
    import transformers

    from gullible.hardware import mixed_precision
    from gullible.text.encoder import ENGLISH, MULTILINGUAL

    transformers.set_seed(0)
    name = MULTILINGUAL if corpus == "weibo-threads" else ENGLISH
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, model_max_length=96)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        name, num_hidden_layers=2, id2label={0: "real", 1: "fake"}
    ).train()
    model.get_input_embeddings().requires_grad_(name == ENGLISH)  # the other has 96 million
    rows, optimiser = _train_rows(corpus), torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    threads = any(r.get("comments") for r in rows)
    epochs = -(-3000 // len(rows))  # a small corpus needs several
    for batch in torch.cat([torch.randperm(len(rows)) for _ in range(epochs)]).split(32):
        chosen = [rows[n] for n in batch]
        inputs = tokenizer(
            [f"{r['title']}\n{r['text']}" if r.get("title") else r["text"] for r in chosen],
            ["\n".join(r["comments"][:12]) for r in chosen] if threads else None,
            truncation=True,
            padding=True,
            return_tensors="pt",
        )
        with mixed_precision():
            loss = model(
                **inputs, labels=torch.tensor([int(r["label"] in FAKE) for r in chosen])
            ).loss
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
