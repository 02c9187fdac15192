"""Clean and certified accuracy of the built-in detectors, on each corpus's fixed test split."""

import numpy as np
from common import ARTICLES, DATA, OUT, PAN, PHEME, THREADS, WEIBO, corpus, show
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

import gullible
from gullible.corpus.duplicates import duplicate_clusters
from gullible.corpus.folds import folds
from gullible.corpus.item import is_fake
from gullible.corpus.splits import split_corpus
from gullible.detectors.adapters.scikit_learn import as_document
from gullible.detectors.fitting import fit_detector, fit_model
from gullible.detectors.neural.hdsf import AS_PUBLISHED
from gullible.detectors.protocol import Training
from gullible.stats import over_seeds, paired_difference, proportion

THREAD_CORPORA = {"PHEME": PHEME, "GossipCop threads": THREADS, "Weibo": WEIBO}
LARGE_EVENTS = ("charliehebdo", "ferguson", "germanwings-crash", "ottawashooting", "sydneysiege")


def _accuracies(names):
    trained = {
        (path, name): gullible.train(corpus(path), detector=name)
        for path in THREAD_CORPORA.values()
        for name in names
    }
    rows = [
        [name, *(trained[path, name].scores.accuracy for path in THREAD_CORPORA.values())]
        for name in names
    ]
    return trained, rows


def networks():
    rows = _accuracies(("cnn", "rnn", "csi", "textcnn", "defend"))[1]
    show("The papers' detectors", ["detector", *THREAD_CORPORA], rows)


def detectors():
    trained, rows = _accuracies(("tfidf", "ngrams", "post", "bounded"))
    columns = []
    for path in THREAD_CORPORA.values():
        test = split_corpus(corpus(path), 0).test
        bounded, post = (
            np.array(trained[path, name].model.verdicts(test)) == [i.label for i in test]
            for name in ("bounded", "post")
        )
        certified, clusters = (
            trained[path, "bounded"].model.certified_k(test),
            duplicate_clusters(test),
        )
        columns.append(
            [
                paired_difference(bounded, post, clusters),
                *(proportion(bounded & (certified >= k), clusters) for k in (1, 3, 5)),
            ]
        )
    labels = ["bounded less post, paired", *(f"bounded, certified at k = {k}" for k in (1, 3, 5))]
    show("Accuracy", ["detector", *THREAD_CORPORA], rows + list(zip(labels, *columns, strict=True)))


def events():
    items = [item for item in corpus(PHEME).items if item.event in LARGE_EVENTS]
    scores = gullible.evaluate(items, detector="bounded", split_by="event").scores
    show(
        "PHEME, each of five events left out",
        ["items", "accuracy", "macro-F1"],
        [[scores.items, scores.accuracy, scores.macro_f1]],
    )


def articles():
    train, test = DATA / "samples/spanish-train.xlsx", DATA / "samples/spanish-test.xlsx"
    spanish = gullible.data(test, read=gullible.ReadOptions("false")).corpus
    rows = [
        [
            name,
            gullible.train(corpus(ARTICLES), detector=name).scores.accuracy,
            gullible.train(train, test=spanish, detector=name).scores.accuracy,
        ]
        for name in ("tfidf", "post")
    ]
    show("Articles", ["detector", "GossipCop articles", "Spanish Fake News Corpus"], rows)


def _hdsf_accuracy(name, settings):
    split = split_corpus(corpus(ARTICLES), 0)
    models = [fit_model(name, Training(split.train, n, settings=settings)) for n in range(3)]
    right = [model.rule.correct(model(split.test), split.test).mean() for model in models]
    return over_seeds(right), models[0]


def structure():
    rows = [[name, _hdsf_accuracy(name, AS_PUBLISHED)[0]] for name in ("hdsf", "hdsf-flat")]
    show("HDSF as published", ["detector", "accuracy"], rows)


def trees():
    data, (accuracy, model) = corpus(ARTICLES), _hdsf_accuracy("hdsf", {})
    show("HDSF", ["detector", "accuracy"], [["hdsf", accuracy]])
    found = gullible.trees(data, OUT / "trees", model=model, force=True).properties
    rows = [
        [
            name.replace("_", " "),
            *(f"{each.value:+.2f}, p = {each.p_value:.1g}" for each in own.by_training),
            "yes" if own.repeats else "no",
        ]
        for name, own in found.items()
        if own.by_training
    ]
    show("HDSF's trees", ["fake less real", "seed 0", "seed 1", "seed 2", "repeats"], rows)


def _svm(items):
    """Word and character TF-IDF with a linear SVM. N-grams are counted once, and weighed in each fold."""
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfTransformer

    documents = [as_document(item) for item in items]
    counters = [
        TfidfVectorizer(use_idf=False, norm=None, min_df=2, **o)
        for o in ({"ngram_range": (1, 2)}, {"analyzer": "char", "ngram_range": (2, 5)})
    ]
    counts, truth = [counter.fit_transform(documents) for counter in counters], is_fake(items)

    def predict(held):
        blocks = [block[:, block[~held].getnnz(axis=0) >= 2] for block in counts]
        features = sparse.hstack(
            [TfidfTransformer(sublinear_tf=True).fit(b[~held]).transform(b) for b in blocks]
        ).tocsr()
        return LinearSVC().fit(features[~held], truth[~held]).predict(features[held])

    return predict


def accounts(repeats=5):
    """Five-fold cross-validation, on seeds that played no part in choosing the features."""
    rows = []
    for lang in ("en", "es"):
        items = corpus(PAN, lang).items
        truth, svm, calls = is_fake(items), _svm(items), np.zeros((2, repeats, len(items)), bool)
        for repeat in range(repeats):
            assigned = folds(items, 5, 100 + repeat)
            for held in (assigned == fold for fold in range(5)):
                train, test = (
                    [item for item, out in zip(items, held, strict=True) if out == side]
                    for side in (False, True)
                )
                calls[:, repeat, held] = (
                    fit_detector("timeline", Training(train))(test) >= 0.5,
                    svm(held),
                )
        ours, theirs = (calls == truth).mean(axis=2)
        least = gullible.train(corpus(PAN, lang), all=True).model.rule.least_posts
        rows.append(
            [
                lang,
                over_seeds(ours),
                over_seeds(theirs),
                over_seeds(ours - theirs),
                over_seeds(calls[0][:, ~truth].mean(axis=1)),
                least,
            ]
        )
    show(
        "PAN 2020",
        [
            "language",
            "timeline",
            "TF-IDF SVM",
            "difference",
            "false-positive rate",
            "unsure below (posts)",
        ],
        rows,
    )
