"""BLEU-2 as the MALCOM paper's code takes it: each text against a whole set of references.

NLTK's `sentence_bleu` with its first smoothing method gives the same figures (a test holds them
together), but counts the references again for every text.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from gullible.text.tokens import tokenise

_SMOOTHING = 0.1


def _grams(tokens: Sequence[str], size: int) -> Counter[tuple[str, ...]]:
    return Counter(tuple(tokens[i : i + size]) for i in range(len(tokens) - size + 1))


def bleu(texts: Sequence[str], references: Sequence[str]) -> np.ndarray:
    known = [tokenise(reference) for reference in references]
    lengths = sorted({len(tokens) for tokens in known})
    most: dict[tuple[str, ...], int] = {}
    for tokens in known:
        for gram, count in (_grams(tokens, 1) + _grams(tokens, 2)).items():
            most[gram] = max(count, most.get(gram, 0))

    def score(tokens: list[str]) -> float:
        matches = [
            sum(min(n, most.get(gram, 0)) for gram, n in _grams(tokens, size).items())
            for size in (1, 2)
        ]
        if not matches[0]:
            return 0.0
        precisions = [
            (found or _SMOOTHING) / max(1, len(tokens) - gap) for gap, found in enumerate(matches)
        ]
        closest = min(lengths, key=lambda length: abs(length - len(tokens)))
        return float(np.exp(min(0, 1 - closest / len(tokens))) * np.sqrt(np.prod(precisions)))

    return np.array([score(tokenise(text)) for text in texts])


def self_bleu(texts: Sequence[str], most: int = 200) -> float:
    """Each text against the others: the higher, the more alike they are."""
    sample = list(texts[:most])
    return float(
        np.mean(
            [bleu([text], sample[:n] + sample[n + 1 :] or [""]) for n, text in enumerate(sample)]
        )
    )
