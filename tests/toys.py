"""Small models whose behaviour is known exactly. They work as `toys.py:name` too."""

import math

_FAKE = ("Shocking", "Insiders", "Share before", "Unconfirmed")
_REAL = ("The council", "Official", "According", "Minutes")
DOUBT = ("source", "made up", "years old", "doubt", "hoaxes")
TRUST = ("thanks", "notice", "full report", "confirmed", "facts")


def _post(item):
    return (
        item.text.startswith(_FAKE) - item.text.startswith(_REAL) + len(item.text) % 7 / 50 - 0.05
    )


def _vote(comment):
    return any(word in comment for word in DOUBT) - any(word in comment for word in TRUST)


def _score(item, comments):
    return 1 / (1 + math.exp(-_post(item) - 0.8 * sum(map(_vote, comments))))


def reads_all(items):
    return [_score(item, item.comments) for item in items]


def first_ten(items):
    return [_score(item, item.comments[:10]) for item in items]


def post_only(items):
    return [_score(item, []) for item in items]


def constant(items):
    return [0.7] * len(items)


def inverted(items):
    return [1 - p for p in reads_all(items)]
