"""`hf:NAME`: a transformers sequence classifier as a detector."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from gullible.batches import batches
from gullible.corpus.classes import fake_index
from gullible.corpus.item import Item
from gullible.errors import GullibleError
from gullible.hardware import device
from gullible.storage.fingerprints import fingerprint, folder_fingerprint
from gullible.text.pretrained import locate, open_pretrained

_BATCH = 16


class Classifier:
    """Reads the post and its comments as a text pair, cutting the longer of the two to fit.

    So each keeps half of the input at least, and a long post cannot push every comment out.
    """

    def __init__(self, name: str, fake_label: str | None) -> None:
        self._origin, folder = (name, fake_label), locate(name)
        self.tokenizer = open_pretrained("AutoTokenizer", folder)
        self.model = open_pretrained(
            "AutoModelForSequenceClassification", folder, use_safetensors=True, dtype="float32"
        )
        config = self.model.config
        if not any("SequenceClassification" in name for name in config.architectures or []):
            raise GullibleError(
                f"{name} is not a sequence classifier: it has no trained head to score with."
            )
        self.column = fake_index([config.id2label[n] for n in range(config.num_labels)], fake_label)
        self.longest = min(
            self.tokenizer.model_max_length, getattr(config, "max_position_embeddings", 512), 512
        )
        self.fingerprint = fingerprint(folder_fingerprint(folder), self.column)

    def __reduce__(self) -> tuple[type["Classifier"], tuple[str, str | None]]:
        return Classifier, self._origin

    def encode(self, item: Item) -> Any:
        parts = (item.content, "\n".join(item.comments))
        texts = [part[: 40 * self.longest] for part in parts if part] or [""]
        return self.tokenizer(*texts, truncation="longest_first", max_length=self.longest)

    def __call__(self, items: Sequence[Item]) -> np.ndarray:
        inputs, scores = [self.encode(item) for item in items], np.zeros(len(items))
        order = np.argsort([len(one["input_ids"]) for one in inputs], kind="stable")
        size = _BATCH if self.tokenizer.pad_token else 1
        for rows in batches(order, size):
            batch = self.tokenizer.pad(
                [inputs[row] for row in rows], padding=size > 1, return_tensors="pt"
            )
            with torch.inference_mode():
                logits = self.model(**batch.to(device())).logits.double()
            alone = (
                logits.shape[1] == 1
                or self.model.config.problem_type == "multi_label_classification"
            )
            scores[rows] = (
                (logits.sigmoid() if alone else logits.softmax(dim=1))[:, self.column].cpu().numpy()
            )
        return scores
