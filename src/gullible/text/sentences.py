"""Sentences, as the sentencex library finds them."""

from functools import lru_cache

from sentencex import segment


@lru_cache(maxsize=20_000)
def sentences(text: str, most: int) -> tuple[str, ...]:
    """The first `most` sentences; an empty text is one empty sentence."""
    found = (sentence.strip() for sentence in segment("en", text[: 1000 * most]))
    return tuple(sentence for sentence in found if sentence)[:most] or ("",)
