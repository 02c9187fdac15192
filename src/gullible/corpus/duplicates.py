"""Clusters of near-duplicate items, by MinHash: time grows with the items, not their pairs."""

import re
import unicodedata
import zlib
from collections.abc import Sequence

import numpy as np

from gullible.corpus.item import Item

_STORY_OVERLAP = 0.5  # Jaccard similarity of word triples
_ACCOUNT_OVERLAP = 0.2  # of whole posts; two timelines that share half have 0.33
_WORDS = 200  # a story is known by its beginning
_BANDS = 48  # of two hashes each: a pair at either threshold is missed at most one time in seven
_NOISE = re.compile(r"https?://\S+|@\w+|^rt\b")
_WORD = re.compile(r"[\u2e80-\u9fff\u0e00-\u0e7f]|\w+")


def _shingles(item: Item) -> frozenset[int]:
    if item.content:
        content = unicodedata.normalize("NFC", item.content)
        words = _WORD.findall(_NOISE.sub(" ", content[: 20 * _WORDS].casefold()))[:_WORDS]
        pieces = (
            [" ".join(words[i : i + 3]) for i in range(max(1, len(words) - 2))]
            if words
            else [content]
        )
    else:
        pieces = [unicodedata.normalize("NFC", post) for post in item.comments] or [""]
    return frozenset(zlib.crc32(piece.encode()) for piece in pieces)


def duplicate_clusters(items: Sequence[Item]) -> np.ndarray:
    """A cluster number for each item. The clusters do not depend on the items' order."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if not items:
        return np.zeros(0, int)
    order = sorted(range(len(items)), key=lambda i: items[i].id)
    sets = [_shingles(items[i]) for i in order]
    needed = [_STORY_OVERLAP if items[i].content else _ACCOUNT_OVERLAP for i in order]
    flat = np.fromiter((shingle for shingles in sets for shingle in shingles), np.uint32)
    starts = np.cumsum([0, *map(len, sets[:-1])])
    multipliers = (
        np.random.default_rng(0).integers(2**31, size=(_BANDS, 2), dtype=np.uint32) * 2 + 1
    )

    pairs: set[tuple[int, int]] = set()
    for band in multipliers:
        low, high = (np.minimum.reduceat(flat * m, starts).astype(np.uint64) for m in band)
        keys = low | (high << np.uint64(32))
        by_key = np.argsort(keys, kind="stable")
        same = keys[by_key][1:] == keys[by_key][:-1]  # neighbours in a bucket chain it together
        pairs.update(zip(by_key[:-1][same].tolist(), by_key[1:][same].tolist(), strict=True))
    edges = [
        (order[a], order[b])
        for a, b in pairs
        if (shared := len(sets[a] & sets[b])) >= needed[a] * (len(sets[a]) + len(sets[b]) - shared)
    ]
    ends = np.array(edges, dtype=int).reshape(-1, 2).T
    graph = coo_array((np.ones(len(edges)), (ends[0], ends[1])), shape=(len(items), len(items)))
    return connected_components(graph, directed=False)[1]
