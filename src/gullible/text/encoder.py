"""The sentence encoder, behind a disk cache keyed on the model and the text."""

import hashlib
import itertools
import json
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
lazy import torch

from gullible.batches import batches
from gullible.hardware import device_name, has_bfloat16, on_every_thread
from gullible.progress import track
from gullible.storage.cache import cache_folder
from gullible.storage.fingerprints import code_fingerprint, fingerprint, folder_fingerprint
from gullible.storage.memo import Memo
from gullible.storage.store import Store
from gullible.text.pretrained import (
    WITH_MODULES,
    locate,
    longest_input,
    module_folders,
    open_pretrained,
    open_sentence_transformer,
    require_same_files,
)

ENCODER_VARIABLE = "GULLIBLE_ENCODER"
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

Pooling = Literal["mean", "first"]
# From texts to their vectors in 16 bits, a batch at a time, with the rows that each batch is of.
Batches = Callable[[list[str]], Iterator[tuple[list[int], np.ndarray]]]

_BATCH_TOKENS = 2048
_TEXTS_AT_ONCE = 20_000
_CHARACTERS_PER_TOKEN = 20  # text past this many for each token kept is not worth tokenising


class Encoder:
    """Turns texts into vectors. A text's vector does not depend on its batch mates."""

    def __init__(self, name: str) -> None:
        self.folder = locate(name)
        self.name = str(self.folder.resolve()) if self.folder == Path(name) else name
        self._bfloat16 = has_bfloat16()
        self.fingerprint = fingerprint(folder_fingerprint(self.folder), self._bfloat16)
        self._store = Store(
            cache_folder("vectors")
            / f"{self.fingerprint}-{code_fingerprint('text/encoder.py')}.sqlite"
        )
        self._recent = Memo[bytes, bytes]()

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (self.name, folder_fingerprint(self.folder, portable=True))

    @cached_property
    def _tokenizer(self) -> Any:
        return open_pretrained("AutoTokenizer", self.folder)

    @cached_property
    def _model(self) -> Any:
        dtype = "bfloat16" if self._bfloat16 else "float32"
        return open_pretrained("AutoModel", self.folder, dtype=dtype, use_safetensors=True)

    @cached_property
    def width(self) -> int:
        config = json.loads((self.folder / "config.json").read_bytes())
        return config.get("hidden_size") or config.get("dim") or self._model.config.hidden_size

    def _within_reach(self, tokens: int) -> int:
        return min(tokens, longest_input(self._model) or tokens)

    def whole_words(self) -> list[str]:
        """The words that the model's tokenizer does not split: a spelling list that comes free."""
        return [
            token.lstrip("\u2581")
            for token in self._tokenizer.get_vocab()
            if token.lstrip("\u2581").isalpha()
        ]

    def encode(self, texts: Sequence[str], tokens: int = 256) -> np.ndarray:
        """Unit vectors [texts, width]: the mean over each text's first `tokens` tokens."""
        vectors = self.pooled(texts, tokens, "mean")
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)

    def pooled(self, texts: Sequence[str], tokens: int, pooling: Pooling) -> np.ndarray:
        def compute(part: list[str]) -> Iterator[tuple[list[int], np.ndarray]]:
            kept = self._within_reach(tokens)
            cut = [text[: kept * _CHARACTERS_PER_TOKEN] for text in part]
            sequences = self._tokenizer(cut, truncation=True, max_length=kept)["input_ids"]
            return self._batches(sequences, pooling)

        return self._vectors(texts, f"{tokens} tokens {pooling}", compute)

    def chunks(self, text: str, tokens: int, pooling: Pooling) -> np.ndarray:
        """Vectors [chunks, width] of a whole text, cut into pieces of `tokens` tokens."""
        pieces = self._tokenizer(
            text,
            truncation=True,
            max_length=self._within_reach(tokens),
            return_overflowing_tokens=True,
        )["input_ids"]
        spelt = [json.dumps(ids) for ids in pieces]
        return self._vectors(
            spelt,
            f"ids {pooling}",
            lambda part: self._batches(list(map(json.loads, part)), pooling),
        )

    def _vectors(self, texts: Sequence[str], form: str, compute: Batches) -> np.ndarray:
        keys = [
            hashlib.blake2b(f"{form} {text}".encode(), digest_size=16).digest() for text in texts
        ]

        def fetch(wanted: list[bytes]) -> list[bytes]:
            found, text_of = self._store.get(wanted), dict(zip(keys, texts, strict=True))
            for part in batches([key for key in wanted if key not in found], _TEXTS_AT_ONCE):
                found |= self._stored(part, compute([text_of[key] for key in part]))
            return [found[key] for key in wanted]

        stored = np.frombuffer(b"".join(self._recent.values(keys, fetch)), np.float16)
        return stored.reshape(len(keys), self.width).astype(np.float32)

    def _stored(
        self, keys: list[bytes], computed: Iterator[tuple[list[int], np.ndarray]]
    ) -> dict[bytes, bytes]:
        """Each batch is stored as it is done, so that a killed command loses little."""
        done: dict[bytes, bytes] = {}
        with on_every_thread():
            for rows, vectors in computed:
                fresh = {keys[row]: v.tobytes() for row, v in zip(rows, vectors, strict=True)}
                self._store.put(fresh)
                done |= fresh
        return done

    def _batches(
        self, sequences: list[list[int]], pooling: Pooling
    ) -> Iterator[tuple[list[int], np.ndarray]]:
        for rows in _equal_lengths(sequences):
            yield rows, self._forward([sequences[row] for row in rows], pooling)

    def _forward(self, sequences: list[list[int]], pooling: Pooling) -> np.ndarray:
        with torch.inference_mode():
            states = self._model(
                torch.tensor(sequences, device=self._model.device)
            ).last_hidden_state
            pooled = states.float().mean(dim=1) if pooling == "mean" else states[:, 0]
            return pooled.half().cpu().numpy()


class PublishedEncoder(Encoder):
    """Run by sentence-transformers, with the model's own pooling, dense layers, prompt and length."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        if Path(name.removeprefix(WITH_MODULES)).is_dir():
            self.name = f"{WITH_MODULES}{self.folder.resolve()}"
        modules = [folder_fingerprint(folder) for folder in module_folders(self.folder)]
        self.fingerprint = fingerprint(self.fingerprint, modules)

    @cached_property
    def _published(self) -> Any:
        return open_sentence_transformer(self.folder)

    @cached_property
    def width(self) -> int:
        return len(self._published.encode("a", show_progress_bar=False))

    def encode(self, texts: Sequence[str], tokens: int = 256) -> np.ndarray:
        """Unit vectors [texts, width], each of as many tokens as the model itself reads."""

        def compute(part: list[str]) -> Iterator[tuple[list[int], np.ndarray]]:
            model = self._published
            cut = model.tokenizer(part, truncation=True, max_length=model.max_seq_length)
            for rows in _equal_lengths(cut["input_ids"]):
                vectors = model.encode(
                    [part[row] for row in rows],
                    batch_size=len(rows),
                    normalize_embeddings=True,
                    show_progress_bar=False,
                )
                yield rows, vectors.astype(np.float16)

        return self._vectors(texts, self.fingerprint, compute)


def _equal_lengths(sequences: list[list[int]]) -> Iterator[list[int]]:
    """Batches of one length each: no padding is computed, and none can change a vector."""
    order = sorted(range(len(sequences)), key=lambda i: len(sequences[i]))
    found = [
        rows
        for length, group in itertools.groupby(order, key=lambda i: len(sequences[i]))
        for rows in batches(list(group), max(1, _BATCH_TOKENS // max(1, length)))
    ]
    return track(found, "Encoding text")


@cache
def _on_device(name: str, device: str) -> Encoder:
    return (PublishedEncoder if name.startswith(WITH_MODULES) else Encoder)(name)


def get_encoder(name: str) -> Encoder:
    return _on_device(name, device_name())


def _reopened(name: str, files: str) -> Encoder:
    require_same_files(name, files)
    return get_encoder(name)


def chosen_encoder(name: str | None) -> str | None:
    """The encoder that the user named, here or in the environment."""
    return name or os.environ.get(ENCODER_VARIABLE) or None
