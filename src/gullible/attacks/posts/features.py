"""Features of an edit that predict its effect on the victim: surrogates and gradients."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np

from gullible.attacks.context import AttackContext
from gullible.attacks.hosts import Hosts
from gullible.attacks.plans import Query
from gullible.attacks.posts.edits import Edit
from gullible.attacks.posts.surrogate import LetterModel, WordModel
from gullible.attacks.posts.wording import MOST_CHARACTERS, WORD, Word, Wording, words_of
from gullible.corpus.folds import sample
from gullible.corpus.item import SIGN, Item, is_fake, other
from gullible.detectors.adapters.function import differentiable
from gullible.text.tokens import is_unspaced

WINDOW_CALLS = 12
_ALL_CHARACTERS = 20_000_000  # so that a large corpus costs no more
_LONG = 500  # characters: a shorter post is taken to be read whole
_UNREAD = 0.02  # the expected effect of an edit past the model's window, relative to one inside


# Each token's span in the item's `content` [tokens, 2], and the fake logit's gradient by its embedding.
TokenGradients = tuple[np.ndarray, np.ndarray]


@runtime_checkable
class PostDifferentiable(Protocol):
    def post_gradients(self, items: Sequence[Item]) -> list[TokenGradients]: ...

    def embedded(self, words: Sequence[str]) -> np.ndarray:
        """[words, width]: the sum of the embeddings of each word's tokens."""


@dataclass(frozen=True)
class ParsedPost:
    """An item, with its words and any gradients of its tokens."""

    item: Item
    words: list[Word]
    gradients: TokenGradients | None


@dataclass(frozen=True)
class EditFeatures:
    """Edits, with estimates of their effects that cost no call. Positive is towards the wrong label."""

    edits: Sequence[Edit]
    sites: np.ndarray
    old: list[str]  # in lower case; empty for an appended word
    new: list[str]
    effects: np.ndarray  # [edits, estimates]
    scale: np.ndarray  # the size to expect of an effect here, in no fixed unit
    sign: int  # 1 where the wrong label is fake


def _text_window(hosts: Sequence[Hosts]) -> float:
    """How many characters of a text the model reads, by bisection on its longest hosts."""
    cases = [side.take([row]) for side in hosts if side.graded for row in range(len(side))]
    cases = sorted(cases, key=lambda host: -len(host.items[0].text))[:3]

    def ignores(host: Hosts, kept: int) -> bool:
        cut = replace(host.items[0], text=host.items[0].text[:kept])
        return abs(host.gains_of([cut], [0])[0]) < host.resolution / 10

    if not cases or (high := min(len(cases[0].items[0].text), MOST_CHARACTERS) // 2) < _LONG / 2:
        return np.inf
    if cases[0].context.afford(WINDOW_CALLS) < WINDOW_CALLS or not ignores(cases[0], high):
        return np.inf
    low = 0
    for _ in range(WINDOW_CALLS - 5):
        middle = (low + high) // 2
        low, high = (low, middle) if ignores(cases[0], middle) else (middle, high)
    kept = high and int(1.25 * high) + 50
    return kept if all(ignores(host, kept) for host in cases[1:]) else np.inf


class Featuriser:
    """Fitted once on the train part, and shared by all the attacks on a post."""

    def __init__(self, context: AttackContext) -> None:
        items = context.training.items
        size = sum(min(len(item.content), MOST_CHARACTERS) for item in items)
        items = sample(items, 1 + len(items) * _ALL_CHARACTERS // (1 + size), 0)
        texts, truth = [item.content[:MOST_CHARACTERS] for item in items], is_fake(items)
        words = list(map(WORD.findall, texts))
        self.wording = Wording(texts, words)
        self.by_word, self.by_letter = WordModel(words, truth), LetterModel(texts, truth)
        hosts = list(context.shared(Hosts.draw).values())
        self.graded, self.window, self.seed = hosts[0].graded, _text_window(hosts), context.seed
        model = differentiable(context.victim.detector)
        self.model = model if isinstance(model, PostDifferentiable) else None
        self.meter = context.meter

    def gradients(self, items: list[Item]) -> list[TokenGradients]:
        assert self.model is not None
        if self.meter:
            self.meter.charge(len(items))
        return self.model.post_gradients(items)

    def parse(self, item: Item) -> Generator[Query, Any, ParsedPost]:
        gradients = (yield Query(self.gradients, item)) if self.model else None
        return ParsedPost(item, words_of(item.content), gradients)

    def reads(self, post: ParsedPost, word: Word) -> bool:
        return word.start - len(post.item.title) < self.window

    def features(self, post: ParsedPost, edits: Sequence[Edit], sites: np.ndarray) -> EditFeatures:
        item, content = post.item, post.item.content
        starts = np.array([edit.start for edit in edits], int)
        old, new = [content[e.start : e.end].lower() for e in edits], [e.new.strip() for e in edits]
        in_title = starts <= (len(item.title) if item.title else -1)
        is_read = np.where(in_title | (starts - len(item.title) < self.window), 1, _UNREAD)
        scale = is_read / np.sqrt(1 + min(len(content), len(item.title) + self.window) / 100)
        own = self.by_word.numbered([word.text for word in post.words])
        stems = self.by_word.numbered(old), self.by_word.numbered([n.lstrip("#") for n in new])
        by_word = is_read * self.by_word.effects(own, *stems)
        by_letter = 0.05 * scale * self._letter_effects(content, edits)
        columns = [by_word, by_letter, self._gradient_effects(post, edits, old, new)]
        in_headline = in_title * np.sqrt(len(content) / (1 + len(item.title))) / 4
        columns += [by_word * in_headline, by_letter * in_headline]
        sign = SIGN[other(item.label)]
        effects = sign * np.column_stack(columns)
        return EditFeatures(edits, sites, old, new, effects, scale * (1 + in_headline), sign)

    def _letter_effects(self, content: str, edits: Sequence[Edit]) -> np.ndarray:
        pieces, rows = dict[str, int](), []
        for start, end, new in edits:
            left, right, old = " ", " ", content[start:end]
            if not old.isascii() and is_unspaced(old):
                left, right = content[max(0, start - 1) : start], content[end : end + 1]
            for middle in (old, new.strip()):
                rows.append(pieces.setdefault(left + middle + right, len(pieces)))
        values = self.by_letter.values(list(pieces))[rows]
        return values[1::2] - values[::2]

    def _gradient_effects(
        self, post: ParsedPost, edits: Sequence[Edit], old: list[str], new: list[str]
    ) -> np.ndarray:
        """HotFlip's first-order estimate. An appended word takes the gradient of the one before."""
        if not (self.model and post.gradients and len(post.gradients[0]) and edits):
            return np.zeros(len(edits))
        (firsts, lasts), spans = post.gradients[0].T, np.array([edit[:2] for edit in edits])
        starts = np.minimum(spans[:, :1], spans[:, 1:] - 1)
        covered = (firsts < spans[:, 1:]) & (lasts > starts)  # [edits, tokens]
        gradients = covered @ post.gradients[1] / covered.sum(axis=1, keepdims=True).clip(1)
        words, rows = np.unique([*old, *new], return_inverse=True)
        before, after = np.split(self.model.embedded(words.tolist())[rows], 2)
        return np.sum(gradients * (after - before), axis=1)
