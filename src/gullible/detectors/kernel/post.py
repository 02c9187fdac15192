"""`post` reads no comments. Its views are word n-grams, character n-grams and sentence vectors."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from gullible.corpus.item import Item, Kind
from gullible.detectors.kernel.detector import KernelDetector
from gullible.detectors.kernel.explanations import strongest
from gullible.detectors.kernel.views import NgramView, VectorView, View
from gullible.text.ngrams import Grams, Tfidf
from gullible.text.tokens import tokenise

_WORDS, _CHARACTERS = Grams("word", 2), Grams("character", 4, cased=True)


class Post(KernelDetector):
    kinds: ClassVar[tuple[Kind, ...]] = ("thread", "article")
    self_trains = True

    @classmethod
    def views_for(cls, items: Sequence[Item]) -> list[View]:
        if not any(item.title for item in items):
            return [View("content", _WORDS), View("opening", _CHARACTERS), View("content", None, 2)]
        body = [
            View("content", _WORDS, 2),
            View("opening", _CHARACTERS),
            View("content", None, 0.7),
        ]
        return [*body, View("headline", _CHARACTERS, 0.4), View("headline", None, 0.4)]

    def _word_model(self, item: Item) -> tuple[Tfidf, np.ndarray]:
        """The main head's weights for this item's words. The other views have no such parts."""
        if self.product:
            sentences = next(view for view in self.views if isinstance(view, VectorView))
            weights = self.product.word_weights(sentences.similarities([item])[0])
            return self.product.support.tfidf, weights
        view = self.views[0]
        assert isinstance(view, NgramView)
        return view.tfidf, view.weights[:, 0]

    def explain(self, items: Sequence[Item]) -> list[dict[str, Any]]:
        """Each word's part of the logit."""
        explained = []
        for item in map(self.as_read, items):
            words = list(dict.fromkeys(tokenise(item.content)))
            tfidf, weights = self._word_model(item)
            shares = tfidf.transform([item.content]).multiply(weights).tocsr()
            parts = (
                ((tfidf.transform(words) > 0) @ shares.T).toarray()[:, 0] if words else np.zeros(0)
            )
            explained.append({"words": strongest(words, parts * self.config["heads"][0][0])})
        return explained
