"""`ngrams` is `post` without sentence vectors or self-training. It needs no encoder."""

from collections.abc import Sequence

from gullible.corpus.item import Item
from gullible.detectors.kernel.post import Post
from gullible.detectors.kernel.views import View


class Ngrams(Post):
    needs_encoder = False
    self_trains = False

    @classmethod
    def views_for(cls, items: Sequence[Item]) -> list[View]:
        return [view for view in super().views_for(items) if view.grams]
