"""`hf:NAME`: a transformers sequence classifier as a detector."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from gullible.batches import batches
from gullible.corpus.item import Item, Position
from gullible.corpus.rows.classes import fake_index
from gullible.errors import GullibleError
from gullible.storage.fingerprints import fingerprint, folder_fingerprint
from gullible.text.pretrained import locate, open_pretrained, require_same_files

_BATCH = 16


class Classifier:
    """Reads the post and its comments as a text pair, cutting the longer of the two to fit.

    So each keeps half of the input at least, and a long post cannot push every comment out.
    """

    def __init__(self, name: str, fake_label: str | None, files: str | None = None) -> None:
        if files:
            require_same_files(name, files)
        self._origin, folder = (name, fake_label), locate(name)
        self._folder, self._opened = folder, folder_fingerprint(folder)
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
        self.fingerprint = fingerprint(self._opened, self.column)

    def __reduce__(self) -> tuple[Any, ...]:
        if folder_fingerprint(self._folder) != self._opened:
            raise GullibleError(f"{self._folder} has changed since the model was opened.")
        return Classifier, (*self._origin, folder_fingerprint(self._folder, portable=True))

    def _texts(self, item: Item) -> list[str]:
        parts = (item.content, "\n".join(item.comments))
        return [part[: 40 * self.longest] for part in parts if part] or [""]

    def encode(self, item: Item) -> Any:
        return self.tokenizer(
            *self._texts(item), truncation="longest_first", max_length=self.longest
        )

    def _batches(self, inputs: Sequence[Any]) -> Iterator[tuple[np.ndarray, Any]]:
        """Rows of like length, and their padded tensors."""
        order = np.argsort([len(one["input_ids"]) for one in inputs], kind="stable")
        size = _BATCH if self.tokenizer.pad_token else 1
        for rows in batches(order, size):
            batch = self.tokenizer.pad(
                [inputs[row] for row in rows], padding=size > 1, return_tensors="pt"
            )
            yield rows, batch.to(self.model.device)

    def _fake_logits(self, batch: Any) -> torch.Tensor:
        logits = self.model(**batch).logits.cpu().double()
        own = logits[:, self.column]
        if logits.shape[1] == 1 or self.model.config.problem_type == "multi_label_classification":
            return own
        others = [n for n in range(logits.shape[1]) if n != self.column]
        return own - logits[:, others].logsumexp(dim=1)

    def __call__(self, items: Sequence[Item]) -> np.ndarray:
        scores = np.zeros(len(items))
        for rows, batch in self._batches([self.encode(item) for item in items]):
            with torch.inference_mode():
                scores[rows] = self._fake_logits(batch).sigmoid().numpy()
        return scores

    def word_embeddings(self) -> tuple[list[str], np.ndarray]:
        numbers = sorted(
            set(self.tokenizer.get_vocab().values()) - set(self.tokenizer.all_special_ids)
        )
        words = [text.strip() for text in self.tokenizer.batch_decode([[n] for n in numbers])]
        again = self.tokenizer([f" {word}" for word in words], add_special_tokens=False)
        whole = {
            word: number
            for word, number, ids in zip(words, numbers, again["input_ids"], strict=True)
            if word and ids == [number]
        }
        weights = self.model.get_input_embeddings().weight.detach()
        return list(whole), weights[list(whole.values())].cpu().numpy()

    def word_gradients(
        self, items: Sequence[Item], comments: Sequence[Sequence[str]], position: Position
    ) -> list[np.ndarray]:
        attacked = [
            item.with_added([" ".join(words)], position)
            for item, words in zip(items, comments, strict=True)
        ]
        inputs = [self.encode(item) for item in attacked]
        by_token = self._token_gradients(inputs)
        found = []
        for row, (item, words) in enumerate(zip(attacked, comments, strict=True)):
            skipped = item.comments[:-1] if position == "last" else ()
            starts = np.cumsum([sum(len(c) + 1 for c in skipped), *(len(w) + 1 for w in words)])
            side = len(self._texts(item)) - 1
            found.append(np.zeros((len(words), by_token[row].shape[1]), np.float32))
            for place, start in enumerate(starts[:-1].tolist()):
                if (token := inputs[row].char_to_token(0, start, side)) is not None:
                    found[row][place] = by_token[row][token]
        return found

    def _token_gradients(self, inputs: Sequence[Any]) -> dict[int, np.ndarray]:
        """By row, [tokens, width]: of the fake logit, by each token's input embedding."""
        embedded, found = list[torch.Tensor](), {}

        def watch(module: Any, arguments: Any, output: torch.Tensor) -> torch.Tensor:
            embedded.append(output.detach().requires_grad_())
            return embedded[-1]

        with self.model.get_input_embeddings().register_forward_hook(watch), torch.enable_grad():
            for rows, batch in self._batches(inputs):
                embedded.clear()
                logits = self._fake_logits(batch)
                gradients = torch.autograd.grad(logits.sum(), embedded[0])[0].cpu().numpy()
                for row, own in zip(rows.tolist(), gradients, strict=True):
                    size, left = (
                        len(inputs[row]["input_ids"]),
                        self.tokenizer.padding_side == "left",
                    )
                    found[row] = own[-size:] if left else own[:size]
        return found
