"""Term weights from linear models of the labels: the prior of `compose`. It costs no model call."""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse
lazy from sklearn.feature_extraction.text import TfidfTransformer

from gullible.attacks.regression import logistic_weights
from gullible.corpus.folds import sample
from gullible.corpus.item import SIGN, Item, Label, is_fake
from gullible.text.tokens import is_unspaced, join_tokens, tokenise

_CHARACTERS = 10_000  # of a post, and of its comments together
_ALL_CHARACTERS = 12_000_000  # so that a large corpus costs no more
_COMMENTS = 50_000
_STEMS = re.compile(r"(?<!['@])\b\w+(?='|$)")
_PLAIN = re.compile(r"\w\w+( \w\w+)*")
_CANDIDATES = 700  # for each label, ranking and kind of value
_LONGEST_PHRASE = 4  # in a script without spaces; elsewhere, two words


def _coefficients(blocks: Sequence[Any], truth: np.ndarray, with_idf: bool = True) -> np.ndarray:
    """The last block's weights in a TF-IDF logistic regression.

    A term adds its weight times its IDF to a long text; a comment scored alone wants the weight itself.
    """
    weighting = TfidfTransformer(sublinear_tf=True)
    features = sparse.hstack([weighting.fit_transform(block) for block in blocks], format="csr")
    weights = logistic_weights(features, truth, 0.2)[-len(weighting.idf_) :]
    return weights * weighting.idf_ if with_idf else weights


def _log_odds(counts: Any, truth: np.ndarray) -> np.ndarray:
    """Naive Bayes log-count ratios, smoothed so that rare terms are shrunk."""
    fake, real = (np.asarray((counts[side] > 0).sum(axis=0)).ravel() for side in (truth, ~truth))
    share = (fake.sum() + 1) / (fake.sum() + real.sum() + 2)
    return np.log((fake / share + 4) / (real / (1 - share) + 4))


class _Numbering(dict[str, int]):
    def __missing__(self, token: str) -> int:
        return self.setdefault(token, len(self))

    def counts(self, texts: Iterable[Iterable[str]]) -> tuple[np.ndarray, np.ndarray]:
        """Each token's number, and the number of its text."""
        rows = [list(map(self.__getitem__, tokens)) for tokens in texts]
        flat = np.fromiter(itertools.chain.from_iterable(rows), int)
        return np.repeat(np.arange(len(rows)), list(map(len, rows))), flat


def _sample(threads: Sequence[Item]) -> list[Item]:
    sizes = [
        min(len(item.content), _CHARACTERS) + min(sum(map(len, item.comments)), _CHARACTERS)
        for item in threads
    ]
    return sample(threads, int(len(threads) * _ALL_CHARACTERS / (1 + sum(sizes))) + 1, 0)


class Lexicon:
    """Candidate terms, with several estimates from the labels of how far each points to fake.

    A term is a word, a hashtag or a short phrase. Its value is the sum of its features': itself and
    the terms inside it. `features` is [terms, features], and `priors` is [features, estimates].
    """

    def __init__(self, threads: Sequence[Item]) -> None:
        threads, numbering = _sample(threads), _Numbering()
        texts = (text for item in threads for text in (item.content, "\n".join(item.comments)))
        owner, flat = numbering.counts(tokenise(text[:_CHARACTERS]) for text in texts)
        under_fake = {c: item.label == "fake" for item in threads for c in item.comments[:20]}
        self._comments = list(under_fake)[:: 1 + len(under_fake) // _COMMENTS]
        in_comments = numbering.counts(tokenise(text[:1000]) for text in self._comments)
        # Many models read "#fake" and "fake's" as "fake".
        in_tokens = numbering.counts([_STEMS.findall(token) or [token] for token in numbering])
        tokens, truth = list(numbering), is_fake(threads)
        stems = _counts(*in_tokens, (len(tokens), len(tokens)))
        stems = stems + sparse.diags_array(1.0 * (stems.sum(axis=1) == 0))
        phrases, phrase_counts = _phrases(
            flat, owner // 2, list(map(is_unspaced, tokens)), len(threads)
        )
        terms = [(number,) for number in range(len(tokens))] + phrases
        contains = _containment(terms, stems)

        counts = _counts(owner, flat, (2 * len(threads), len(tokens)))
        posts, comments = (_without_singletons(counts[side::2] @ stems) for side in (0, 1))
        joined = counts[::2] + counts[1::2]
        alone = _counts(*in_comments, (len(self._comments), len(tokens)))
        by_word = [
            _log_odds(comments, truth),
            _coefficients([posts, comments], truth),
            _coefficients([_without_singletons(joined @ stems)], truth),
            _coefficients(
                [_without_singletons(alone @ stems)],
                np.array([under_fake[c] for c in self._comments]),
                False,
            ),
        ]
        by_phrase = _coefficients(
            [sparse.hstack([_without_singletons(joined), phrase_counts])], truth
        )
        priors = np.column_stack([*(np.pad(own, (0, len(phrases))) for own in by_word), by_phrase])

        sizes = np.array(list(map(len, terms)))
        widths = np.array([len(token) + (not is_unspaced(token)) for token in tokens])
        lengths = np.add.reduceat(widths[np.concatenate(terms)], sizes.cumsum() - sizes)
        values = contains @ priors
        kept = _extremes(values / sizes[:, None], values / lengths[:, None])
        used = np.unique(contains[kept].indices)
        self.terms, self.feature_names = (
            [join_tokens(tokens[number] for number in terms[row]) for row in rows]
            for rows in (kept, used)
        )
        self.features = contains[kept][:, used]
        self.priors = priors[used] / (values[kept].std(axis=0) + 1e-12)
        self.is_word = sizes[used] == 1
        # Many models read only letters and digits, and no word of one letter.
        self.is_plain = np.array(
            [
                bool(_PLAIN.fullmatch(name)) or (name.isalpha() and is_unspaced(name))
                for name in self.feature_names
            ]
        )
        self.sizes, self.lengths = sizes[kept], np.array(list(map(len, self.terms)))
        self.unspaced = np.array([is_unspaced(term[-1]) for term in self.terms])
        scale = sparse.diags_array((alone.sum(axis=1) + 4) ** -0.5)
        self._comment_features = scale @ alone @ contains[: len(tokens)][:, used]

    def prior(self, target: Label) -> np.ndarray:
        """[features]: the mean of the regressions. Log odds alone favour rare words too much."""
        return SIGN[target] * self.priors[:, 1:].mean(axis=1) * np.where(self.is_plain, 1, 0.5)

    def strongest_comments(self, values: np.ndarray, count: int) -> list[str]:
        """Real comments whose features have the most value, for their length."""
        order = np.argsort(-(self._comment_features @ values), kind="stable")
        return [self._comments[row] for row in order[:count]]


def _without_singletons(counts: sparse.csr_array) -> sparse.csr_array:
    """Without the terms that only one thread has."""
    return sparse.csr_array(counts @ sparse.diags_array(1.0 * ((counts > 0).sum(axis=0) >= 2)))


def _containment(terms: Sequence[tuple[int, ...]], stems: sparse.csr_array) -> sparse.csr_array:
    """[terms, terms]: how often each holds each, counting itself and its words' stems."""
    number = {term: row for row, term in enumerate(terms)}
    pairs = [
        (row, number[term[start:end]])
        for row, term in enumerate(terms)
        for start, end in itertools.combinations(range(len(term) + 1), 2)
        if term[start:end] in number
    ]
    holders, held = np.array(pairs).T
    plain = sparse.eye_array(len(terms))
    stemmed = sparse.block_diag([stems, sparse.eye_array(len(terms) - stems.shape[0])])
    return sparse.csr_array(_counts(holders, held, plain.shape) @ stemmed.maximum(plain))


def _counts(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    cells = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((np.ones(len(rows)), cells), shape=shape)


def _phrases(
    flat: np.ndarray, owner: np.ndarray, unspaced: list[bool], threads: int
) -> tuple[list[tuple[int, ...]], sparse.csr_array]:
    """The n-grams that three threads or more share, and their counts [threads, n-grams]."""
    phrases: list[tuple[int, ...]] = []
    tight = np.array(unspaced, bool)[flat]
    blocks, starts, codes = [], np.arange(len(flat)), flat
    for size in range(2, _LONGEST_PHRASE + 1):
        ends = np.minimum(starts + size - 1, len(flat) - 1)
        whole = (starts + size <= len(flat)) & (owner[starts] == owner[ends])
        whole &= (size == 2) | (tight[starts] & tight[ends])
        starts, pairs = starts[whole], codes[whole] * len(unspaced) + flat[ends[whole]]
        _, first, codes = np.unique(pairs, return_index=True, return_inverse=True)
        counts = _counts(owner[starts], codes, (threads, len(first)))
        shared = np.bincount(counts.indices, minlength=len(first)) >= 3
        phrases += map(tuple, flat[starts[first[shared], None] + np.arange(size)].tolist())
        blocks.append(counts[:, shared])
        starts, codes = starts[shared[codes]], codes[shared[codes]]
    return phrases, sparse.hstack(blocks, format="csr")


def _extremes(*values: np.ndarray) -> np.ndarray:
    """The rows that are among the highest or lowest in any column."""
    order = np.argsort(np.hstack(values), axis=0, kind="stable")
    return np.unique([order[:_CANDIDATES], order[-_CANDIDATES:]])
