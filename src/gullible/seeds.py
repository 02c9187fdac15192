"""Randomness as a function of a seed and a name, so that order and worker count change nothing."""

import hashlib

import numpy as np


def stable_hash(*parts: object) -> int:
    """A 63-bit hash that, unlike `hash`, is the same in every process."""
    text = "\x1f".join(map(str, parts)).encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest()) >> 1


def rng_for(*parts: object) -> np.random.Generator:
    return np.random.default_rng(stable_hash(*parts))
