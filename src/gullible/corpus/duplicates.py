"""Clusters of near-duplicate items, by MinHash: time grows with the items, not their pairs."""

import itertools
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
import regex
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from gullible.corpus.item import Item
from gullible.scripts import LETTER, LINKS, UNSPACED
from gullible.storage.memo import Memo

_STORY_OVERLAP = 0.5  # Jaccard similarity of word triples
_ACCOUNT_OVERLAP = 0.2  # of whole posts; two timelines that share half have 0.33
_WORDS = 200  # a story is known by its beginning
_BANDS = 48  # of two hashes each: a pair at either threshold is missed at most one time in seven
# A sketch only estimates the overlap. These are high enough that items of two clusters do not reach them.
_COPIED_STORY, _COPIED_ACCOUNT = 0.7, 0.33
NO_SKETCHES = np.zeros((0, _BANDS, 2), np.uint16)
_NOISE = regex.compile(r"@\w+|^rt\b")
_WORD = regex.compile(rf"[{UNSPACED}]|{LETTER}+", regex.V1)
_MULTIPLIERS = np.random.default_rng(0).integers(2**31, size=2 * _BANDS, dtype=np.uint32) * 2 + 1


class _Signature(NamedTuple):
    shingles: np.ndarray  # their distinct hashes
    min_hashes: np.ndarray  # [bands, 2]


# Splitting, folding, fitting and intervals all cluster the same items, each of which is hashed once.
_signatures = Memo[int, _Signature](70_000)


def _signature(story: str | tuple[str, ...]) -> _Signature:
    """A story's shingles are its word triples, and an account's are its posts."""
    composed = partial(unicodedata.normalize, "NFC")
    if isinstance(story, str):
        plain = _NOISE.sub(" ", LINKS.sub(" ", composed(story)[: 20 * _WORDS].casefold()))
        words = _WORD.findall(plain)[:_WORDS]
        triples = [" ".join(words[i : i + 3]) for i in range(max(1, len(words) - 2))]
        pieces = triples if words else [composed(story)]
    else:
        pieces = list(map(composed, story)) or [""]
    shingles = np.fromiter({zlib.crc32(piece.encode()) for piece in pieces}, np.uint32)
    return _Signature(shingles, (shingles[:, None] * _MULTIPLIERS).min(axis=0).reshape(_BANDS, 2))


def _signatures_of(items: Sequence[Item]) -> list[_Signature]:
    stories = [item.content or tuple(item.comments) for item in items]
    by_hash = {hash(story): story for story in stories}  # so that the memo holds no text
    return _signatures.values(
        list(map(hash, stories)), lambda new: [_signature(by_hash[key]) for key in new]
    )


def _band_keys(hashes: np.ndarray) -> Iterator[np.ndarray]:
    for band in range(_BANDS):
        low, high = hashes[:, band].T.astype(np.uint64)
        yield low | (high << np.uint64(32))


def sketches(items: Sequence[Item]) -> np.ndarray:
    """[items, bands, 2]: enough to know a near copy of each item again, and not to read it."""
    hashes = np.array([own.min_hashes for own in _signatures_of(items)], np.uint32)
    return hashes.astype(np.uint16).reshape(-1, _BANDS, 2)


def near_copies(items: Sequence[Item], known: np.ndarray) -> np.ndarray:
    """Whether each item nearly repeats one of those whose `sketches` are known."""
    found = np.zeros(len(items), bool)
    if not (len(items) and len(known)):
        return found
    own = sketches(items)
    needed = np.array([_COPIED_STORY if item.content else _COPIED_ACCOUNT for item in items])
    for wanted, keys in zip(_band_keys(own), _band_keys(known), strict=True):
        by_key = np.argsort(keys, kind="stable")
        for side, step in (("left", 0), ("right", 1)):  # the two ends of the bucket
            places = np.searchsorted(keys[by_key], wanted, cast(Any, side)) - step
            rows = by_key[places.clip(0, len(keys) - 1)]
            found |= (known[rows] == own).mean(axis=(1, 2)) >= needed
    return found


def duplicate_clusters(items: Sequence[Item]) -> np.ndarray:
    """A cluster number for each item. The numbers do not depend on the items' order."""
    if not items:
        return np.zeros(0, int)
    order = sorted(range(len(items)), key=lambda i: items[i].id)
    signatures = _signatures_of([items[i] for i in order])
    needed = [_STORY_OVERLAP if items[i].content else _ACCOUNT_OVERLAP for i in order]
    pairs: set[tuple[int, int]] = set()
    for keys in _band_keys(np.array([own.min_hashes for own in signatures])):
        by_key = np.argsort(keys, kind="stable")
        same = keys[by_key][1:] == keys[by_key][:-1]  # neighbours in a bucket chain it together
        pairs.update(zip(by_key[:-1][same].tolist(), by_key[1:][same].tolist(), strict=True))
    sets = {n: set(signatures[n].shingles.tolist()) for n in set(itertools.chain(*pairs))}
    edges = [
        (a, b)
        for a, b in pairs
        if (shared := len(sets[a] & sets[b])) >= needed[a] * (len(sets[a]) + len(sets[b]) - shared)
    ]
    ends = np.array(edges, dtype=int).reshape(-1, 2).T
    graph = coo_array((np.ones(len(edges)), (ends[0], ends[1])), shape=(len(items), len(items)))
    return connected_components(graph, directed=False)[1][np.argsort(order)]


@dataclass(frozen=True, eq=False)
class Seen:
    """The items that something was fitted on, kept without their text."""

    fingerprints: frozenset[str] = frozenset()
    sketches: np.ndarray = field(default_factory=lambda: NO_SKETCHES)

    @classmethod
    def of(cls, items: Iterable[Item]) -> Seen:
        stream, found = iter(items), cls()
        while part := list(itertools.islice(stream, 100_000)):
            found |= cls(frozenset(item.fingerprint for item in part), sketches(part))
        return found

    def __or__(self, other: Seen) -> Seen:
        joined = np.concatenate([self.sketches, other.sketches])
        return Seen(self.fingerprints | other.fingerprints, joined)

    def covers(self, items: Sequence[Item]) -> np.ndarray:
        """Whether each item is one of these, or a near copy such as a retweet."""
        exact = np.array([item.fingerprint in self.fingerprints for item in items], bool)
        return exact | near_copies(items, self.sketches)
