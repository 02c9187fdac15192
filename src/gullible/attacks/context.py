"""All that an attack may learn from: the train part, and the victim's scores on it."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from gullible.attacks.plans import Threat
from gullible.attacks.pool import Pool, Vectoriser
from gullible.batches import batches
from gullible.corpus.item import Item
from gullible.detectors.adapters.function import differentiable
from gullible.detectors.adapters.scikit_learn import as_document
from gullible.detectors.fitting import fit_model
from gullible.detectors.meter import Meter, OutOfCallsError
from gullible.detectors.model import Model
from gullible.detectors.protocol import Screening, SoftTokens, Training, layers
from gullible.detectors.scoring import Scored, score_each
from gullible.text.tokens import written_words
lazy from gullible.attacks.comments.comment_effects import CommentEffects
lazy from gullible.attacks.comments.white_box import WhiteBox
lazy from gullible.text.topics import Topics

Start = Literal["copycat", "title", "comment"]


def hides_comments(model: Model) -> bool:
    """Whether a defence reads the comments itself, and shows the model inside it none."""
    return any(getattr(layer, "hides_comments", False) for layer in layers(model.detector))


def has_comment_gradients(model: Model) -> bool:
    return differentiable(model.detector) is not None and not hides_comments(model)


@dataclass
class AttackContext:
    training: Training
    victim: Model
    budget: int
    start: Start = "copycat"
    threat: Threat = field(default_factory=Threat)
    meter: Meter | None = None  # the one inside `victim`
    rationed: bool = False  # the cap on calls is below what the attacks could use
    noise: float = 0.0  # about how far a score varies between calls, rare outliers aside
    scorer: Callable[[Sequence[Item]], Scored] | None = None  # of the victim, on workers
    other_items: Sequence[Item] = ()  # the rest of the corpus, for its vocabulary alone
    topic_vectors: Vectoriser | None = None  # in place of TF-IDF
    cut_short: bool = False  # a warm-up wanted more calls than it was allowed
    _shared: dict[Any, Any] = field(default_factory=dict, init=False)

    def shared[T](self, build: Callable[[AttackContext], T]) -> T:
        """`build(self)`, made once, so that attacks can share a warm-up."""
        if build not in self._shared:
            self._shared[build] = build(self)
        return self._shared[build]

    @property
    def seed(self) -> int:
        return self.training.seed

    @property
    def calls_left(self) -> float:
        return self.meter.left if self.meter and self.rationed else math.inf

    def afford(self, calls: int, share: float = 1.0) -> int:
        """As many of these calls as fit in a share of those left. If fewer, the attack is `cut_short`."""
        allowed = int(min(calls, share * self.calls_left))
        self.cut_short |= allowed < calls
        return allowed

    def allowing(self, share: float) -> AbstractContextManager[None]:
        """Inside the block, only this share of the calls that are left."""
        return self.meter.allowing(share * self.calls_left) if self.meter else nullcontext()

    def ask(self, items: Sequence[Item]) -> np.ndarray:
        """The victim's scores on train items; NaN where it raised, or no calls are left."""
        scores, count = np.full(len(items), np.nan), self.afford(len(items))
        scorer = self.scorer or partial(score_each, self.victim.detector, trusted=True)
        items = items[:count]
        if metadata := self.threat.metadata:
            items = [metadata.completed(self._by_id.get(item.id, item), item) for item in items]
        with suppress(OutOfCallsError):
            scores[:count] = scorer(items)[0]
            return scores
        self.cut_short = True
        return scores

    @cached_property
    def _by_id(self) -> dict[str, Item]:
        return {item.id: item for item in self.training.items}

    @cached_property
    def pool(self) -> Pool:
        return Pool(self.training.items, self.topic_vectors)

    @cached_property
    def vocabulary(self) -> list[str]:
        """Every word of the corpus as it is written, commonest first."""
        counts = Counter[str]()
        for part in batches([*self.training.items, *self.other_items], 200):
            counts.update(written_words("\n".join(map(as_document, part))))
        return sorted(counts, key=lambda word: (-counts[word], word))

    @cached_property
    def comment_effects(self) -> CommentEffects:
        return CommentEffects(self)

    @property
    def defences(self) -> list[Screening]:
        stack: Sequence[object] = layers(self.victim.detector)
        return [layer for layer in stack if isinstance(layer, Screening)]

    @property
    def is_white_box(self) -> bool:
        inner = layers(self.victim.detector)[-1]
        return isinstance(inner, SoftTokens) and not hides_comments(self.victim)

    @cached_property
    def white_box(self) -> WhiteBox:
        """The victim itself where it takes soft tokens, and otherwise an `rnn` surrogate."""
        model = self.victim if self.is_white_box else fit_model("rnn", self.training)
        network = layers(model.detector)[-1]
        assert isinstance(network, SoftTokens)
        return WhiteBox(network, network.state().fingerprint, self.training.encoder)

    @cached_property
    def topics(self) -> Topics:
        return Topics.fit([item.subject for item in self.training.items], self.seed)
