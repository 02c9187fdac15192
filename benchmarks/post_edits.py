"""Edits to the post: our attacks beside TextAttack's, and the default detectors under them."""

import time
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
from common import ARTICLES, HERE, OUT, PHEME, WEIBO, corpus, peer, show
from victims import linear, transformer

import gullible
from gullible.attacks.posts.disguises import OF_TEXTS, OF_WORDS
from gullible.attacks.posts.wording import WORD, Wording, words_of
from gullible.corpus.folds import sample
from gullible.corpus.item import is_fake
from gullible.corpus.splits import split_corpus
from gullible.detectors.fitting import fit_detector
from gullible.detectors.kernel import detector
from gullible.detectors.protocol import Training
from gullible.stats import paired_difference, proportion
from gullible.studies.audit import run
from gullible.text.folding import fold

K = 3
RECIPES = {"DeepWordBug": "DeepWordBugGao2018", "PWWS": "PWWSRen2019", "Pruthi": "Pruthi2019"}
MOST_WORDS = 250  # of an article: TextAttack's time grows with the square of its length
# The corpus, the test items drawn, and how many of the eligible ones Pruthi gets: it is the slowest.
VICTIMS = {
    "TF-IDF, PHEME": (PHEME, 400, 100),
    "transformer, PHEME": (PHEME, 80, 10),
    "TF-IDF, GossipCop": (ARTICLES, 30, 2),
    "transformer, GossipCop": (ARTICLES, 30, 2),
}


def article_tfidf(items):
    return linear("gossipcop-articles", "joined")(items)


def _source(name):
    if name.startswith("transformer"):
        return transformer(OUT, "pheme" if "PHEME" in name else "gossipcop-articles")
    return f"{HERE}/victims.py:tfidf" if "PHEME" in name else f"{HERE}/post_edits.py:article_tfidf"


def _audit(items, model, attacks):
    """The result, its CPU seconds, and whether each eligible item fell.

    The detector that a report trains for comparison is left out: it is no part of an attack.
    """
    start = time.process_time()
    with patch.object(run, "_yardstick", lambda training, test: ("none", is_fake(test))):
        found = gullible.audit(items, model=model, threat="post", attacks=attacks, k=K)
    seconds, fallen = time.process_time() - start, {a.id for a in found.attempts if a.flipped}
    test = [item for item in items if item.split == "test"]
    right = (model(test) >= 0.5) == is_fake(test)
    return found, seconds, {i.id: i.id in fallen for i, ok in zip(test, right, strict=True) if ok}


def _row(attack, flips, calls, seconds, ours=""):
    count = sum(flips)
    costs = [round(calls / count), f"{count / seconds:.2f}"] if count else [f"over {calls}", "0"]
    return [attack, len(flips), proportion(np.array(flips)), ours, *costs]


def against(name):
    """Both tools get the same items, and may edit the same words. Every call of an audit counts."""
    path, drawn, for_pruthi = VICTIMS[name]
    split, source = split_corpus(corpus(path), 0), _source(name)
    short = [item for item in split.test if len(item.content.split()) <= MOST_WORDS]
    items, model = [*split.train, *(test := sample(short, drawn, 0))], gullible.load(source)
    model(test[:1])  # fitted and loaded, as it is for TextAttack
    found, seconds, ours = _audit(items, model, "edited")
    texts = [item.content for item in split.train]
    wording = Wording(texts, list(map(WORD.findall, texts)))
    eligible = sorted((item for item in test if item.id in ours), key=lambda item: item.fingerprint)
    cases = [
        {
            "item": {f: getattr(item, f) for f in ("id", "title", "text", "comments", "label")},
            "editable": [word[:2] for word in wording.editable(item, words_of(item.content))],
        }
        for item in eligible
    ]
    recipes = [(own, K, for_pruthi if n == "Pruthi" else None) for n, own in RECIPES.items()]
    job = {"threat": "post", "victim": source, "recipes": recipes, "cases": cases}
    theirs = dict(zip(RECIPES, peer("textattack", job)[0], strict=True))
    mine = np.array([ours[item.id] for item in eligible])
    rows = [
        _row(recipe, **own, ours=proportion(mine[: len(own["flips"])]))
        for recipe, own in theirs.items()
    ]
    rows.append(_row("`edited`", mine, found.calls, seconds))
    found, seconds, every = _audit(items, model, None)
    best = max(theirs, key=lambda recipe: sum(theirs[recipe]["flips"]))
    flips = zip(eligible, theirs[best]["flips"], strict=False)
    left = proportion(np.array([every[item.id] for item, flipped in flips if not flipped]))
    rows.append(_row("all four attacks", list(every.values()), found.calls, seconds))
    rows.append([f"all four, on {best}'s survivors", "", left, "", "", ""])
    if path == PHEME:  # the warm-up's cost is then spread over more items
        more = [*split.train, *sample(split.test, 4 * drawn, 0)]
        found, seconds, larger = _audit(more, model, "edited")
        rows.append(_row("`edited`, on more items", list(larger.values()), found.calls, seconds))
    columns = [
        "attack",
        "items",
        "flip rate",
        "`edited` on these",
        "calls a flip",
        "flips a second",
    ]
    show(name, columns, rows)


def attacks():
    for name in VICTIMS:
        against(name)


def _recipes():
    """Inside the first block, `post` reads cased text and sums its kernels, as in release 0.1.0."""
    with ExitStack() as released:
        released.enter_context(patch.object(detector, "canonical", fold))
        released.enter_context(patch.object(detector, "_MOST_LOST", -1))
        yield "cased and summed, as in 0.1.0"
    yield "newly trained"


def plain_text():
    """Where folding changes nothing, a stored model's score is what it was."""
    rows = []
    for title, path in {"PHEME": PHEME, "GossipCop": ARTICLES, "Weibo": WEIBO}.items():
        texts, start = [item.content for item in corpus(path).items], time.process_time()
        changed = sum(fold(text) != text for text in texts)
        speed = sum(map(len, texts)) / (time.process_time() - start) / 1e6
        rows.append([title, len(texts), changed, f"{speed:.0f}"])
    show("Folding real text", ["corpus", "posts", "changed", "million characters a second"], rows)


def invisible():
    """Each style on the whole of each sampled test post, and then the attack."""
    plain_text()
    rows = []
    for title, path, limit in (("PHEME", PHEME, 60), ("Weibo", WEIBO, 20)):
        split = split_corpus(corpus(path), 0)
        test = sample(split.test, limit, 0)
        for recipe in _recipes():
            post = fit_detector("post", Training(split.train))
            verdicts, moved = post(test) >= 0.5, {}
            for style, disguise in (OF_WORDS | OF_TEXTS).items():
                edited = [gullible.Item(item.id, disguise(item.text)) for item in test]
                moved[style] = ((post(edited) >= 0.5) != verdicts).sum()
            fallen = _audit([*split.train, *test], post.__call__, "invisible")[2]
            styles = ", ".join(f"{style} {count}" for style, count in moved.items() if count)
            accuracy = proportion((post(split.test) >= 0.5) == is_fake(split.test))
            flips = proportion(np.array([*fallen.values()]))
            rows.append([f"{title}, {limit} items", recipe, accuracy, flips, styles or "none"])
    columns = ["corpus", "`post`", "accuracy", "`invisible`", "verdicts changed, by style"]
    show("Invisible edits", columns, rows)


def padding(limit=120):
    split, rows, right = split_corpus(corpus(PHEME), 0), [], []
    for recipe in _recipes():
        post = fit_detector("post", Training(split.train))
        right.append((post(split.test) >= 0.5) == is_fake(split.test))
        items = [*split.train, *(test := sample(split.test, limit, 0))]
        padded, edited = (_audit(items, post.__call__, kind)[2] for kind in ("padded", "edited"))
        fakes = [padded[item.id] for item in test if item.id in padded and item.label == "fake"]
        flips = ([*padded.values()], fakes, [*edited.values()])
        rows.append([recipe, proportion(right[-1]), *(proportion(np.array(own)) for own in flips)])
    rows.append(["difference, paired", paired_difference(right[1], right[0]), "", "", ""])
    show("Padding", ["`post`", "accuracy", "`padded`", "`padded`, rumours", "`edited`"], rows)
