"""The default defence around a TF-IDF model and a transformer, on each corpus's fixed test split."""

import numpy as np
from common import OUT, PHEME, THREADS, WEIBO, corpus, rate, show
from victims import linear, transformer

import gullible
from gullible.corpus.duplicates import duplicate_clusters
from gullible.corpus.folds import sample
from gullible.corpus.item import is_fake
from gullible.corpus.splits import split_corpus
from gullible.stats import paired_difference, proportion

CORPORA = {"Weibo": WEIBO, "GossipCop": THREADS, "PHEME": PHEME}


def _stem(path):
    return path.name.removesuffix(".jsonl.gz")


def _victims(path):
    yield "TF-IDF", linear(_stem(path), "joined")
    yield "transformer", gullible.load(transformer(OUT, _stem(path)))


def _hardened(items, model, name, **options):
    """As a user would who does not say what her model was trained on."""
    gullible.harden(items, OUT / name, model=model, force=True, **options)
    return gullible.load(OUT / name, model=model)


def _right(model, test):
    return (np.asarray(model(test)) >= 0.5) == is_fake(test)


def _recalls(right, test):
    return " / ".join(
        f"{right[side].mean():.3f}".removeprefix("0") for side in (is_fake(test), ~is_fake(test))
    )


def stack():
    rows = []
    for name, path in CORPORA.items():
        data = corpus(path)
        test = split_corpus(data, 0).test
        clusters = duplicate_clusters(test)
        post = _right(gullible.train(data, detector="post").model, test)
        rows.append([name, "`post`", proportion(post, clusters), _recalls(post, test), *[None] * 3])
        for victim, model in _victims(path):
            before = _right(model, test)
            rows.append(
                ["", victim, proportion(before, clusters), _recalls(before, test), *[None] * 3]
            )
            for label, detector in {"hardened": None, "with `--detector post`": "post"}.items():
                defended = _hardened(
                    data, model, f"stack-{name}-{victim}-{detector}", detector=detector
                )
                right, certified = _right(defended, test), defended.certified_k(test)
                rows.append(
                    [
                        "",
                        f"{victim}, {label}",
                        proportion(right, clusters),
                        _recalls(right, test),
                        *(float((right & (certified >= k)).mean()) for k in (1, 3)),
                        paired_difference(right & (certified >= 1), post, clusters),
                    ]
                )
    columns = ["corpus", "model", "accuracy", "recall, fake / real", "certified, k = 1", "k = 3"]
    show("The stack", [*columns, "certified at k = 1, less `post`"], rows)


def rare():
    """Trained and hardened with 5% fakes. Recall is measured on the whole test split."""
    rows = []
    for name, path in CORPORA.items():
        split = split_corpus(corpus(path), 0)
        real, fake = ([i for i in split.train if i.label == own] for own in ("real", "fake"))
        train = real + sample(fake, round(len(real) / 19), 0)
        for weights in (None, "balanced"):
            model = linear(_stem(path), "joined", frozenset(i.id for i in train), weights)
            defended = _hardened([*train, *split.test], model, "stack-rare")
            truth, clusters = is_fake(split.test), duplicate_clusters(split.test)
            recalls = [
                proportion(_right(each, split.test)[side], clusters[side])
                for side in (truth, ~truth)
                for each in (model, defended)
            ]
            rows.append([name, weights or "none", *recalls])
    columns = ["corpus", "class weights", "fake, before", "after", "real, before", "after"]
    show("Recall with 5% fakes", columns, rows)


def audited():
    """After the part `stack`. The default audit of 300 items, at k = 1."""
    rows = []
    for name, path in CORPORA.items():
        options = {"model": linear(_stem(path), "joined"), "k": 1, "limit": 300}
        before = gullible.audit(corpus(path), **options)
        after = gullible.audit(corpus(path), defence=OUT / f"stack-{name}-TF-IDF-None", **options)
        rates = [rate(each.worst_case[1]) for each in (before, after)]
        rows.append([name, *rates, after.accuracy_under_attack[1], after.certified_accuracy[1]])
    columns = ["corpus", "flip rate before", "after", "accuracy under attack", "certified"]
    show("The stack under attack", columns, rows)
