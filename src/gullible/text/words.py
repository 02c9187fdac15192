"""Word vectors, from the sentence encoder or from a word2vec or GloVe file."""

import gzip
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path

import numpy as np

from gullible.errors import GullibleError
from gullible.text.encoder import Encoder
from gullible.text.vocabulary import UNKNOWN, Vocabulary


def encoder_vectors(vocabulary: Vocabulary, encoder: Encoder, width: int) -> np.ndarray:
    """[tokens, width]: each word's encoding, on its leading principal components."""
    vectors = encoder.encode(vocabulary.tokens, 16).astype(np.float64)
    vectors -= vectors.mean(axis=0)
    axes = np.linalg.eigh(vectors.T @ vectors)[1][:, ::-1][:, :width]
    reduced = np.pad(
        vectors @ (axes * np.sign(axes.sum(axis=0))), ((0, 0), (0, width - axes.shape[1]))
    )
    return _scaled(reduced)


def _scaled(vectors: np.ndarray) -> np.ndarray:
    vectors[: UNKNOWN + 1] = 0
    scaled: np.ndarray = 0.5 * vectors / max(vectors[vectors.any(axis=1)].std(), 1e-9)
    return scaled.astype(np.float32)


def _entries(file: BufferedIOBase, binary: bool) -> Iterator[tuple[bytes, np.ndarray]]:
    first = file.readline().split()
    headed = len(first) == 2
    width = int(first[1]) if headed else len(first) - 1
    if binary:
        for _ in range(int(first[0])):
            word = b"".join(iter(lambda: file.read(1).strip(b" "), b"")).strip()
            yield word, np.frombuffer(file.read(4 * width), "<f4", width)
        return
    if not headed:
        yield first[0], np.array(first[1:], np.float32)
    for line in filter(bytes.strip, file):
        word, *numbers = line.rstrip().rsplit(b" ", width)
        yield word, np.array(numbers, np.float32).reshape(width)


def file_vectors(vocabulary: Vocabulary, path: Path) -> np.ndarray:
    """Vectors from GloVe's or word2vec's text format, or word2vec's `.bin`; gzipped or not."""
    found: dict[int, np.ndarray] = {}
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            for word, vector in _entries(file, ".bin" in path.suffixes):
                if number := vocabulary.index.get(word.decode(errors="replace").lower()):
                    found.setdefault(number, vector)
    except (OSError, ValueError, IndexError, EOFError) as error:
        raise GullibleError(f"{path} is not a readable word2vec or GloVe file: {error}") from error
    if not found:
        raise GullibleError(f"{path} has none of the corpus's words.")
    vectors = np.zeros((len(vocabulary), len(next(iter(found.values())))), np.float32)
    vectors[list(found)] = list(found.values())
    return _scaled(vectors)
