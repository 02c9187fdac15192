"""Section VI-B: can a classifier tell generated comments from real ones?"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from gullible.attacks.malcom.training import Trainer
from gullible.attacks.plans import Writer
from gullible.corpus.item import Item
from gullible.defences.generated import Generated, plain_form
from gullible.papers.malcom.trial import FULL, Trial
from gullible.seeds import rng_for
from gullible.stats import proportion
from gullible.text.tokens import is_word, tokenise
from gullible.text.vocabulary import UNKNOWN

_FUNCTION_WORDS = sorted(ENGLISH_STOP_WORDS)


def style_features(texts: Sequence[str]) -> np.ndarray:
    """Open stand-ins for LIWC's: lengths, variety, punctuation and function words."""
    rows = []
    for tokens in map(tokenise, texts):
        size, words = max(1, len(tokens)), list(filter(is_word, tokens)) or [""]
        shares = [
            len(set(tokens)),
            len(words),
            sum(len(w) > 6 for w in words),
            sum(w in ENGLISH_STOP_WORDS for w in words),
        ]
        shares += [tokens.count(token) for token in (*".,!?:'\"", *_FUNCTION_WORDS)]
        rows.append([size, np.mean(list(map(len, words))), *np.divide(shares, size)])
    return np.array(rows)


def _matched(trial: Trial, items: Sequence[Item], writer: Writer) -> tuple[list[str], list[str]]:
    """Real and generated comments of equal lengths, in one casing and one vocabulary."""
    vocabulary = Trainer(trial.context, trial.recipe).vocabulary
    by_length: dict[int, list[str]] = defaultdict(list)
    for comment in (comment for item in items for comment in item.comments):
        if UNKNOWN not in vocabulary.numbers(tokens := tokenise(comment)):
            by_length[len(tokens)].append(plain_form(comment))
    for texts in by_length.values():
        rng_for(trial.seed, "matched").shuffle(texts)
    written = [text for texts in writer.write(items, ["real"] * len(items), 2) for text in texts]
    pairs = [(same.pop(), text) for text in written if (same := by_length[len(tokenise(text))])]
    return [real for real, _ in pairs], [text for _, text in pairs]


def detection(trial: Trial) -> None:
    """The classifiers learn from this seed's generator, and meet the next seed's."""
    real, generated = _matched(trial, trial.setup.cleaned.train, trial.writer(FULL))
    new_real, new_generated = _matched(
        trial, trial.test, Trial(trial.setup, trial.seed + 1).writer(FULL)
    )
    if min(len(real), len(new_real)) < 5:
        return
    texts, truth = new_real + new_generated, np.repeat([False, True], len(new_real))
    forest = RandomForestClassifier(200, random_state=trial.seed).fit(
        style_features(real + generated), np.repeat([False, True], len(real))
    )
    called = {
        "random forest on style": forest.predict(style_features(texts)),
        "word n-grams": ~Generated.learn(real, generated).keeps(texts, texts),
    }
    for name, flagged in called.items():
        trial.found["VI-B"][name] = {
            "accuracy": proportion(flagged == truth),
            "real comments dropped": proportion(flagged[~truth]),
        }
