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

from gullible.batches import batches
from gullible.hardware import device_name, has_bfloat16, on_every_thread
from gullible.progress import track
from gullible.storage.cache import cache_folder
from gullible.storage.fingerprints import code_fingerprint, fingerprint, folder_fingerprint
from gullible.storage.memo import Memo
from gullible.storage.store import Store
from gullible.text.pretrained import locate, open_pretrained, require_same_files

ENCODER_VARIABLE = "GULLIBLE_ENCODER"
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

Pooling = Literal["mean", "first"]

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
        config = json.loads((self.folder / "config.json").read_bytes())
        self.width: int = config.get("hidden_size") or config["dim"]
        self._longest = min(config.get("max_position_embeddings", 512), 512)

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (self.name, folder_fingerprint(self.folder, portable=True))

    @cached_property
    def _tokenizer(self) -> Any:
        return open_pretrained("AutoTokenizer", self.folder)

    @cached_property
    def _model(self) -> Any:
        dtype = "bfloat16" if self._bfloat16 else "float32"
        return open_pretrained("AutoModel", self.folder, dtype=dtype, use_safetensors=True)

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
        tokens = min(tokens, self._longest)

        def tokenise(part: list[str]) -> list[list[int]]:
            cut = [text[: tokens * _CHARACTERS_PER_TOKEN] for text in part]
            return self._tokenizer(cut, truncation=True, max_length=tokens)["input_ids"]

        return self._vectors(texts, f"{tokens} tokens", pooling, tokenise)

    def chunks(self, text: str, tokens: int, pooling: Pooling) -> np.ndarray:
        """Vectors [chunks, width] of a whole text, cut into pieces of `tokens` tokens."""
        pieces = self._tokenizer(
            text,
            truncation=True,
            max_length=min(tokens, self._longest),
            return_overflowing_tokens=True,
        )["input_ids"]
        spelt = [json.dumps(ids) for ids in pieces]
        return self._vectors(spelt, "ids", pooling, lambda part: [json.loads(ids) for ids in part])

    def _vectors(
        self,
        texts: Sequence[str],
        form: str,
        pooling: Pooling,
        tokenise: Callable[[list[str]], list[list[int]]],
    ) -> np.ndarray:
        keys = [
            hashlib.blake2b(f"{form} {pooling} {text}".encode(), digest_size=16).digest()
            for text in texts
        ]

        def fetch(wanted: list[bytes]) -> list[bytes]:
            found, text_of = self._store.get(wanted), dict(zip(keys, texts, strict=True))
            for part in batches([key for key in wanted if key not in found], _TEXTS_AT_ONCE):
                found |= self._computed(part, tokenise([text_of[key] for key in part]), pooling)
            return [found[key] for key in wanted]

        stored = np.frombuffer(b"".join(self._recent.values(keys, fetch)), np.float16)
        return stored.reshape(len(keys), self.width).astype(np.float32)

    def _computed(
        self, keys: list[bytes], sequences: list[list[int]], pooling: Pooling
    ) -> dict[bytes, bytes]:
        """Each batch is stored as it is done, so that a killed command loses little."""
        done: dict[bytes, bytes] = {}
        with on_every_thread():
            for rows in track(list(_equal_lengths(sequences)), "Encoding text"):
                vectors = self._forward([sequences[row] for row in rows], pooling)
                fresh = {keys[row]: v.tobytes() for row, v in zip(rows, vectors, strict=True)}
                self._store.put(fresh)
                done |= fresh
        return done

    def _forward(self, sequences: list[list[int]], pooling: Pooling) -> np.ndarray:
        import torch

        with torch.inference_mode():
            states = self._model(
                torch.tensor(sequences, device=self._model.device)
            ).last_hidden_state
            pooled = states.float().mean(dim=1) if pooling == "mean" else states[:, 0]
            return pooled.half().cpu().numpy()


def _equal_lengths(sequences: list[list[int]]) -> Iterator[list[int]]:
    """Batches of one length each: no padding is computed, and none can change a vector."""
    order = sorted(range(len(sequences)), key=lambda i: len(sequences[i]))
    for length, group in itertools.groupby(order, key=lambda i: len(sequences[i])):
        yield from batches(list(group), max(1, _BATCH_TOKENS // max(1, length)))


@cache
def _on_device(name: str, device: str) -> Encoder:
    return Encoder(name)


def get_encoder(name: str) -> Encoder:
    return _on_device(name, device_name())


def _reopened(name: str, files: str) -> Encoder:
    require_same_files(name, files)
    return get_encoder(name)


def chosen_encoder(name: str | None) -> str | None:
    """The encoder that the user named, here or in the environment."""
    return name or os.environ.get(ENCODER_VARIABLE) or None
