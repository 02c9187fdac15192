"""The one tokeniser, and a vocabulary over its tokens."""

import html
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import regex

LINK, MENTION = "http://link", "@user"
PAD, UNKNOWN = 0, 1

_LINK = regex.compile(r"https?://\S+", regex.IGNORECASE)
# Scripts written without spaces give a token for each character.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[\w--[{_UNSPACED}]]"
_TOKEN = regex.compile(rf"{LINK}|[@#]?{_LETTER}+(?:'{_LETTER}+)*|\S", regex.V1)
_HANDLE = regex.compile(r"@\w+")


def normalise(text: str) -> str:
    """Undo HTML escapes, and make all links alike and all handles alike."""
    text = html.unescape(text).replace("\u2019", "'")
    return _HANDLE.sub(MENTION, _LINK.sub(LINK, text))


def tokenise(text: str, lower: bool = True) -> list[str]:
    """Joining the tokens with spaces and tokenising again gives the same tokens."""
    return _TOKEN.findall(normalise(text.lower() if lower else text))


def is_word(token: str) -> bool:
    return token.replace("'", "").isalpha()


class Vocabulary:
    """Tokens by falling frequency, after padding (which also ends a text) and the unknown token."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self.tokens = list(tokens)
        self.index = {token: number for number, token in enumerate(self.tokens)}

    @classmethod
    def fit(cls, texts: Iterable[Iterable[str]], size: int, least: int = 2) -> "Vocabulary":
        counts = Counter(token for tokens in texts for token in tokens)
        ranked = sorted((t for t, n in counts.items() if n >= least), key=lambda t: (-counts[t], t))
        return cls(["<pad>", "<unknown>", *ranked[: size - 2]])

    def __len__(self) -> int:
        return len(self.tokens)

    def numbers(self, tokens: Iterable[str]) -> list[int]:
        return [self.index.get(token, UNKNOWN) for token in tokens]

    def encode(self, texts: Sequence[str], length: int) -> np.ndarray:
        """[texts, length], cut or padded."""
        rows = b"".join([_row(self, text, length) for text in texts])
        return np.frombuffer(rows, np.int32).reshape(len(texts), length).astype(np.int64)

    def decode(self, numbers: Iterable[int]) -> str:
        return " ".join(self.tokens[number] for number in numbers if number > UNKNOWN)


@lru_cache(maxsize=250_000)  # training and attacks present the same comments again and again
def _row(vocabulary: Vocabulary, text: str, length: int) -> bytes:
    numbers = vocabulary.numbers(tokenise(text[: 100 * length])[:length])
    return np.array(numbers + [PAD] * (length - len(numbers)), np.int32).tobytes()
