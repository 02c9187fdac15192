"""A fine-tuned transformer. It is scored and differentiated as a user's own is, and stored whole."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, ClassVar, Self

import numpy as np
from filelock import FileLock
from tokenizers import Regex, normalizers

from gullible.corpus.item import Item, Kind, kind_of
from gullible.detectors.adapters.huggingface import Classifier
from gullible.detectors.fine_tuned.pretrained import Files, as_files, from_files, with_new_head
from gullible.detectors.fine_tuned.settings import FineTuning
from gullible.detectors.fine_tuned.training import fine_tune
from gullible.detectors.protocol import Training
from gullible.errors import GullibleError
from gullible.hardware import seeded
from gullible.storage.cache import entry_for
from gullible.storage.fingerprints import folder_fingerprint
from gullible.storage.folders import State
from gullible.text.folding import fold, folded
from gullible.text.pretrained import locate, longest_input
from gullible.training.loop import load_weights, weights_of

# A shortened link is a random id that costs a dozen tokens. It is read as the word `http`.
_SHORT_LINK = r"https?://\w{1,7}\.\w{2}/[A-Za-z0-9]{5,12}(?![\w/-])"
_TOKENS, _SHORT_THREAD_TOKENS = 256, 128


class FineTuned(Classifier):
    """`hf:NAME` reads the post and, as a second segment, its comments."""

    kinds: ClassVar[tuple[Kind, ...]] = ("thread", "article")
    needs_encoder = False
    reads_comments: ClassVar[bool] = True

    def __init__(self, model: Any, tokenizer: Any, files: Files, config: dict[str, Any]) -> None:
        if tokenizer.is_fast:  # as a normaliser, so that tokens keep their offsets in the text
            backend = tokenizer.backend_tokenizer
            steps = [normalizers.Replace(Regex(config["short_link"]), "http"), backend.normalizer]
            backend.normalizer = normalizers.Sequence([s for s in steps if s is not None])
        self._adopt(model, tokenizer, None, None)
        self.files, self.config, self.longest = files, config, config["max_tokens"]

    @classmethod
    def fit(cls, training: Training) -> Self:
        """`training.settings` names the model as `pretrained`; the rest is a `FineTuning`."""
        given = dict(training.settings)
        folder, settings = locate(given.pop("pretrained")), FineTuning.of(given)
        with seeded(training.seed):
            model, tokenizer = with_new_head(folder)
        comments = cls.reads_comments and kind_of(training.items) == "thread"
        posts = [item.content for item in training.items] if comments else []
        config = {
            "comments": comments,
            "short_link": _SHORT_LINK,
            "max_tokens": _window(model, tokenizer, posts, settings.max_tokens),
        }
        detector = cls(model, tokenizer, as_files(model.config, tokenizer), config)
        key = [folder_fingerprint(folder), config, asdict(settings), training.seed]
        checkpoint = entry_for("fine-tuning", [key, training.fingerprint])
        with FileLock(checkpoint.with_suffix(".lock")):
            # A watcher is owed every check, so its training is never resumed.
            fine_tune(detector, training, settings, None if training.watch else checkpoint)
        return detector

    def _texts(self, item: Item) -> list[str]:
        item = folded(item if self.config["comments"] else item.with_comments(()))
        # Some tokenizers make no token at all of an empty text.
        return super()._texts(
            item if item.content or any(item.comments) else replace(item, text=".")
        )

    def __call__(self, items: Sequence[Item]) -> np.ndarray:
        return super().__call__(items) if len(items) else np.zeros(0)

    def word_embeddings(self) -> tuple[list[str], np.ndarray]:
        words, embeddings = super().word_embeddings()
        rows = [row for row, word in enumerate(words) if fold(word) == word]
        return [words[row] for row in rows], embeddings[rows]

    def state(self) -> State:
        files = {"files": State("files", arrays=self.files)}
        return State("network", self.config, weights_of(self.model), files)

    @classmethod
    def from_state(cls, state: State) -> Self:
        files = state.parts["files"].arrays
        with seeded(0):
            model, tokenizer = from_files(files)
        load_weights(model, state.arrays)
        return cls(model.requires_grad_(False), tokenizer, files, state.config)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.from_state, (self.state(),)  # so that a worker puts it on its own device


class FineTunedPost(FineTuned):
    """`hf-post:NAME` reads no comments."""

    reads_comments = False


def _window(model: Any, tokenizer: Any, posts: Sequence[str], asked: int | None) -> int:
    """The most tokens that are read. Where `posts` are short, their comments would fill any window."""
    limit = longest_input(model, tokenizer)
    if asked and limit and asked > limit:
        raise GullibleError(f"In --fine-tune, max_tokens is at most {limit:,} for this model.")
    if not asked and posts:
        sample = posts[:: 1 + len(posts) // 500]
        tokens = tokenizer(sample, truncation=True, max_length=_TOKENS)["input_ids"]
        if np.quantile([len(own) for own in tokens], 0.9) <= _SHORT_THREAD_TOKENS / 2:
            asked = _SHORT_THREAD_TOKENS
    return min(asked or _TOKENS, limit or asked or _TOKENS)
