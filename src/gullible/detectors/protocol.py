"""What a detector is, and the optional things that one may also do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np
lazy from torch import Tensor

from gullible.corpus.folds import Split, hold_out
from gullible.corpus.item import Item, Kind, Position, items_fingerprint
from gullible.storage.folders import State
from gullible.text.encoder import Encoder, get_encoder
from gullible.text.language import encoder_for
from gullible.text.published import as_published
from gullible.text.vocabulary import Vocabulary

Detector = Callable[[Sequence[Item]], np.ndarray]
# Called at each checkpoint with the step, the mean training loss, and the detector so far.
Watcher = Callable[[int, float, Detector], None]

VALIDATION_SHARE = 1 / 7


@dataclass(frozen=True)
class Training:
    """Everything that fitting a detector depends on."""

    items: Sequence[Item]
    seed: int = 0
    encoder_name: str | None = None
    word_vectors: Path | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # in place of the detector's own
    planted: Sequence[Item] = ()  # attacked copies of items, for adversarial training
    watch: Watcher | None = None
    memo: dict[Any, Any] | None = None  # lent by a caller who fits the same items again and again

    @cached_property
    def encoder(self) -> Encoder:
        name = self.encoder_name or encoder_for([item.subject for item in self.items])
        return get_encoder(as_published(name))

    @cached_property
    def fingerprint(self) -> str:
        return items_fingerprint([*self.items, *self.planted])

    @cached_property
    def parts(self) -> Split:
        """The items to fit on, and (as `test`) those to stop and choose on."""
        return hold_out(self.items, VALIDATION_SHARE, self.seed)

    def reused[T](self, what: type, items: Sequence[Item], build: Callable[[], T]) -> T:
        """Work on these items that does not depend on their labels. `memo` keeps the last of each kind."""
        if self.memo is None:
            return build()
        key = [(item.id, item.title, item.text, tuple(item.comments), item.event) for item in items]
        if what not in self.memo or self.memo[what][0] != key:
            self.memo[what] = key, build()
        return self.memo[what][1]


class BuiltIn(Protocol):
    kinds: ClassVar[tuple[Kind, ...]]

    @classmethod
    def fit(cls, training: Training) -> Self: ...

    def __call__(self, items: Sequence[Item]) -> np.ndarray: ...

    def state(self) -> State: ...

    @classmethod
    def from_state(cls, state: State) -> Self: ...


@runtime_checkable
class SoftTokens(Protocol):
    """Takes added comments as mixtures of word embeddings, so that attacks can follow gradients."""

    vocabulary: Vocabulary
    length: int

    def state(self) -> State: ...

    def embedding_matrix(self) -> Tensor: ...

    def logits_with(self, items: Sequence[Item], added: Tensor, position: Position) -> Tensor:
        """[items], given one more comment for each: [items, length, embedding width]."""


@runtime_checkable
class Differentiable(Protocol):
    """Gives gradients by the words of an added comment, each word being one of its tokens."""

    def word_embeddings(self) -> tuple[list[str], np.ndarray]:
        """The words that stay one token when joined by spaces, and their embeddings."""

    def word_gradients(
        self, items: Sequence[Item], comments: Sequence[Sequence[str]], position: Position
    ) -> list[np.ndarray]:
        """For each item, [words, width]: of its fake logit. Zero for a word that is not read."""


@runtime_checkable
class Certifying(Protocol):
    def certified_k(self, items: Sequence[Item], threshold: float) -> np.ndarray:
        """For each item, the most comments, added or removed, that provably leave its verdict as it is."""


@runtime_checkable
class Explaining(Protocol):
    def explain(self, items: Sequence[Item]) -> list[dict[str, Any]]:
        """For each item, what weighed most. Positive weights point to fake."""


@runtime_checkable
class Abstaining(Protocol):
    @classmethod
    def least_posts(cls, training: Training) -> int:
        """With fewer distinct posts than this, the verdict on an account is unsure."""


@runtime_checkable
class Defence(Protocol):
    """Wraps a detector."""

    inner: Detector
    most_calls: int  # of `inner`, for one item

    def __call__(self, items: Sequence[Item]) -> np.ndarray: ...

    def state(self) -> State: ...


@runtime_checkable
class Screening(Protocol):
    """A defence that treats comments unalike, and tells an attacker what it would have to get past."""

    def shortlist(self, item: Item, comments: Sequence[str]) -> list[str]:
        """The comments that stand a chance against this defence, in the order to try them."""


class Transparent:
    """A wrapper that changes no score."""

    wrapped: Detector


def layers(detector: Detector) -> list[Detector]:
    """The detector and, where it is a defence, everything inside it."""
    if isinstance(detector, Transparent):
        return layers(detector.wrapped)
    return [detector, *layers(detector.inner)] if isinstance(detector, Defence) else [detector]
