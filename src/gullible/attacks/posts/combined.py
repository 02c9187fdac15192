"""`combined`: every kind of edit at once."""

from collections.abc import Sequence

from gullible.attacks.context import AttackContext
from gullible.attacks.plans import Plan
from gullible.attacks.posts.edited import Edited, Typist
from gullible.attacks.posts.edits import Offer
from gullible.attacks.posts.invisible import Disguiser, Invisible
from gullible.attacks.posts.padded import Padded, Padder
from gullible.attacks.posts.reading import Reader
from gullible.attacks.posts.search import Search
from gullible.corpus.item import Item
from gullible.seeds import rng_for


class Combined:
    """Invisible edits, together with up to k words in all that are edited or appended."""

    @staticmethod
    def warm_up_calls(context: AttackContext) -> int:
        """Those of the other three, which it shares."""
        return sum(kind.warm_up_calls(context) for kind in (Invisible, Edited, Padded))

    def __init__(self, context: AttackContext) -> None:
        self.reader = context.shared(Reader)
        with context.allowing(1 / 3):
            self.disguiser = context.shared(Disguiser)
        with context.allowing(1 / 3):
            self.typist = context.shared(Typist)
        self.padder = context.shared(Padder)

    def plans(self, items: Sequence[Item], k: int, budget: int) -> list[Plan]:
        return [self._plan(item, k, budget) for item in items]

    def _plan(self, item: Item, k: int, budget: int) -> Plan:
        post = yield from self.reader.read(item)
        offers = [
            self.disguiser.offer(post),
            self.typist.offer(post),
            self.padder.offer(post, k)[0],
        ]
        rng = rng_for(self.reader.seed, "combined", item.id, k)
        search = Search(item, Offer.joined(offers), k, self.reader.graded, rng)
        yield from search.plan(budget, halving=False)
