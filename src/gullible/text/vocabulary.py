"""Numbers for tokens."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from gullible.text.tokens import join_tokens, tokenise

PAD, UNKNOWN = 0, 1


class Vocabulary:
    """Tokens by falling frequency, after padding (which also ends a text) and the unknown token."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self.tokens = list(tokens)
        self.index = {token: number for number, token in enumerate(self.tokens)}

    @classmethod
    def fit(cls, texts: Iterable[Iterable[str]], size: int, min_df: int = 2) -> Vocabulary:
        counts = Counter(token for tokens in texts for token in tokens)
        ranked = sorted(
            (t for t, n in counts.items() if n >= min_df), key=lambda t: (-counts[t], t)
        )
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
        return join_tokens(self.tokens[number] for number in numbers if number > UNKNOWN)


@lru_cache(maxsize=250_000)  # training and attacks present the same comments again and again
def _row(vocabulary: Vocabulary, text: str, length: int) -> bytes:
    numbers = vocabulary.numbers(tokenise(text[: 100 * length])[:length])
    return np.array(numbers + [PAD] * (length - len(numbers)), np.int32).tobytes()
