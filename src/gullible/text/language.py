"""Choosing an encoder that suits the language."""

from collections.abc import Sequence

from gullible.text.encoder import ENGLISH, MULTILINGUAL, chosen_encoder
from gullible.text.tokens import is_word, tokenise

# About a sixth of English words, in tweets and in news, and rare in other languages.
_COMMON = frozenset(
    "the of and to that with for is are was this you it at from by have has".split()
)


def encoder_for(texts: Sequence[str]) -> str:
    if chosen := chosen_encoder(None):
        return chosen
    sample = texts[:: max(1, len(texts) // 500)]
    words = [token for text in sample for token in tokenise(text[:1000]) if is_word(token)]
    return ENGLISH if sum(word in _COMMON for word in words) >= 0.06 * len(words) else MULTILINGUAL
