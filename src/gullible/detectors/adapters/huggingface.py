"""`hf:NAME`, or a pipeline object: a transformers sequence classifier as a detector."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from gullible.corpus.item import Item, Position
from gullible.detectors.adapters.classes import agreeing, fake_classes
from gullible.detectors.adapters.forward import Forward, Inputs
from gullible.detectors.adapters.scikit_learn import as_document
from gullible.detectors.adapters.templates import LayoutSource, read_layout
from gullible.errors import GullibleError, ModelError
from gullible.storage.fingerprints import fingerprint, folder_fingerprint
from gullible.text.pretrained import locate, longest_input, open_pretrained, require_same_files

_MOST_UNSTATED = 8192  # tokens, for a model that states no limit: attention's memory is quadratic
_MARK = "\ue000"  # a private-use character, to find where a layout puts a comment


class Classifier:
    """It reads an item as transformers' own pipeline would, with `truncation=True`."""

    resolves_classes = True

    def __init__(
        self,
        name: str,
        fake_label: str | None,
        layout: LayoutSource | None = None,
        files: str | None = None,
    ) -> None:
        if files:
            require_same_files(name, files)
        folder = locate(name)
        self._origin: tuple[Path, str, str, str | None, LayoutSource | None] | None
        self._origin = (folder, folder_fingerprint(folder), name, fake_label, layout)
        config = open_pretrained("AutoConfig", folder)
        if not any("SequenceClassification" in kind for kind in config.architectures or []):
            raise GullibleError(
                f"{name} is not a sequence classifier: it has no trained head to score with."
            )
        model = open_pretrained(
            "AutoModelForSequenceClassification", folder, use_safetensors=True, dtype="float32"
        )
        self._adopt(model, open_pretrained("AutoTokenizer", folder), fake_label, layout)
        self.fingerprint = fingerprint(self._origin[1], self.fake.tolist(), layout)

    @classmethod
    def of_pipeline(
        cls, pipeline: Any, fake_label: str | None, layout: LayoutSource | None
    ) -> Self:
        if type(pipeline).__name__ != "TextClassificationPipeline":
            raise GullibleError(
                f"A {type(pipeline).__name__} is not a text-classification pipeline. Wrap it in a "
                "function that gives P(fake), or a label, for each item."
            )
        self = cls.__new__(cls)
        self._origin = None
        self._adopt(pipeline.model, pipeline.tokenizer, fake_label, layout)
        self.longest = pipeline._preprocess_params.get("max_length") or self.longest
        if applied := pipeline._postprocess_params.get("function_to_apply"):
            self.activation = applied.value
        return self

    def _adopt(
        self, model: Any, tokenizer: Any, fake_label: str | None, layout: LayoutSource | None
    ) -> None:
        self.model, self.tokenizer, config = model, tokenizer, model.config
        self.fake = fake_classes([config.id2label[n] for n in range(config.num_labels)], fake_label)
        independent = config.num_labels == 1 or config.problem_type == "multi_label_classification"
        self.activation = "sigmoid" if independent else "softmax"
        if config.problem_type == "regression":
            self.activation = "none"
        self.longest = longest_input(model, tokenizer)
        templates = None if layout is None else read_layout(layout)
        if isinstance(templates, dict) or len(templates or ()) > 2:
            raise GullibleError("For a transformer, --layout is one template, or a list of two.")
        self.templates = templates
        specials = tokenizer.num_special_tokens_to_add
        self._separates_pairs = specials(pair=True) > specials(pair=False)
        self.gives_gradients = tokenizer.is_fast  # others cannot say which token a word became
        self.forward = Forward(model, tokenizer)

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self._origin is None:
            return super().__reduce_ex__(protocol)
        folder, opened, *arguments = self._origin
        if folder_fingerprint(folder) != opened:
            raise GullibleError(f"{folder} has changed since the model was opened.")
        return Classifier, (*arguments, folder_fingerprint(folder, portable=True))

    def _texts(self, item: Item) -> list[str]:
        if self.templates:
            return [template.text(item) for template in self.templates]
        if not self._separates_pairs:
            return [as_document(item)]
        return [part for part in (item.content, "\n".join(item.comments)) if part] or [""]

    def _trimmed(self, texts: list[str], tokens: int) -> list[str]:
        """To cut a pair takes the product of its sides' lengths, so the shorter is cut beforehand."""
        if len(texts) < 2 or min(map(len, texts)) < 8 * tokens or not self.tokenizer.is_fast:
            return texts
        spans = self.tokenizer(texts, add_special_tokens=False, return_offsets_mapping=True)
        side = int(np.argmin([len(ids) for ids in spans["input_ids"]]))
        offsets, text, kept = spans["offset_mapping"][side], texts[side], 2 * tokens
        if len(offsets) > kept:
            from_left = self.tokenizer.truncation_side == "left"
            texts[side] = text[offsets[-kept][0] :] if from_left else text[: offsets[kept][0]]
        return texts

    def encode(self, item: Item) -> Inputs:
        cut = self.longest or _MOST_UNSTATED + 1
        inputs = self.tokenizer(
            *self._trimmed(self._texts(item), cut), truncation=True, max_length=cut
        )
        if not self.longest and len(inputs["input_ids"]) == cut:
            raise ValueError(
                f"it is longer than {_MOST_UNSTATED:,} tokens, and the model states no limit. "
                "Set model_max_length in its tokenizer_config.json."
            )
        return inputs

    def _margins(self, logits: torch.Tensor) -> torch.Tensor:
        """The top fake class's logit; less the top other's, where classes compete."""
        fake = torch.from_numpy(self.fake)
        top = logits[:, fake].amax(dim=1)
        return top - logits[:, ~fake].amax(dim=1) if self.activation == "softmax" else top

    def __call__(self, items: Sequence[Item]) -> np.ndarray:
        logits = self.forward.logits([self.encode(item) for item in items])
        margins = self._margins(logits)
        if self.activation == "none":
            if len(wild := margins[(margins - 0.5).abs() > 1.5]):
                raise ModelError(
                    f"The model's regression head gave {wild[0]:.3g}, so it is not on a scale from "
                    "0 (real) to 1 (fake). Wrap it in a function that gives P(fake)."
                )
            return margins.clip(0, 1).numpy()
        scores = margins.sigmoid().numpy()
        if self.activation == "sigmoid":
            return scores
        return agreeing(scores, self.fake[logits.argmax(dim=1).numpy()], 0.5)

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
        return list(whole), weights[list(whole.values())].float().cpu().numpy()

    def word_gradients(
        self, items: Sequence[Item], comments: Sequence[Sequence[str]], position: Position
    ) -> list[np.ndarray]:
        pairs = list(zip(items, comments, strict=True))
        inputs = [self.encode(item.with_added([" ".join(w)], position)) for item, w in pairs]
        by_token = self.forward.token_gradients(inputs, self._margins)
        found = []
        for (item, words), encoded, gradients in zip(pairs, inputs, by_token, strict=True):
            found.append(np.zeros((len(words), gradients.shape[1]), np.float32))
            marked = self._texts(item.with_added([_MARK + " ".join(words)], position))
            for side, text in enumerate(marked):
                if (start := text.find(_MARK)) < 0:
                    continue
                for place, word in enumerate(words):
                    if (token := encoded.char_to_token(0, start, side)) is not None:
                        found[-1][place] += gradients[token]
                    start += len(word) + 1
        return found

    def post_gradients(self, items: Sequence[Item]) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each item, its post's tokens: their spans in `content`, and their gradients."""
        inputs, found = [self.encode(item) for item in items], []
        by_token = self.forward.token_gradients(inputs, self._margins)
        for item, encoded, gradients in zip(items, inputs, by_token, strict=True):
            texts, spans = self._texts(item), {}
            # A layout may put the title and the text anywhere, or leave one out.
            for part, offset in ((item.title, 0), (item.text, len(item.content) - len(item.text))):
                starts = [text.find(part) for text in texts]
                for token, side in enumerate(encoded.sequence_ids(0)):
                    if side is not None and starts[side] >= 0:
                        span = np.subtract(encoded.token_to_chars(0, token), starts[side])
                        if 0 < span[1] <= len(part):
                            spans[token] = span.clip(0) + offset
            found.append((np.array([*spans.values()], int).reshape(-1, 2), gradients[[*spans]]))
        return found

    def embedded(self, words: Sequence[str]) -> np.ndarray:
        """[words, width]: the sum of the embeddings of each word's tokens."""
        weights = self.model.get_input_embeddings().weight.detach().float().cpu().numpy()
        spaced = [word and f" {word}" for word in words]
        tokens = self.tokenizer(spaced, add_special_tokens=False)["input_ids"]
        return np.array([weights[own].sum(axis=0) for own in tokens])
