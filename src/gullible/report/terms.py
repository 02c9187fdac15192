"""The terms of art that reports use. A page ends with those that appear on it."""

import dataclasses
from collections.abc import Iterator

from gullible.report.page import Page

_TERMS = {
    "ablation": "the same method with a part taken out, to see what that part adds",
    "attack ratio": "planted comments, as a share of the real ones",
    "balanced accuracy": "the mean of the accuracy on each class; a half is chance",
    "black box": "the attack was made against another model, and meets this one blind",
    "checkpoint": "the model as it stood part-way through training",
    "coherency": "how far a comment shares its article's topics, from 0 to 1",
    "fingerprint": "a short digest, which changes if the thing does",
    "gradients": "how a score changes with each word of a comment, read from inside a model",
    "inverse temperature": "how nearly the generator's soft words are single words in training",
    "macro-F1": "a score from 0 to 1 that weighs misses and false alarms alike in both classes",
    "n-gram": "a run of a few words or characters",
    "near-duplicates": "items with nearly the same text. Intervals count a group of them as one",
    "NLL": "negative log-likelihood: how surprised the generator is by real comments. Lower is better",
    "seed": "the number that fixes every random choice",
    "surrogate": "a stand-in model, trained here on the same data",
    "training loss": "how badly a model fits its training labels. Lower is closer",
    "white box": "the attack was made with this very model open to it",
}


def terms_on(page: Page) -> dict[str, str]:
    text = " ".join(_strings(dataclasses.astuple(page))).casefold()
    return {term: meaning for term, meaning in _TERMS.items() if term.casefold() in text}


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _strings(part)
