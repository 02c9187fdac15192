"""`combined`: every kind of edit at once."""

from gullible.attacks.context import AttackContext
from gullible.attacks.plans import Adaptive, Plan
from gullible.attacks.posts.bandit import EditBandit
from gullible.attacks.posts.edited import Edited, WordEdits
from gullible.attacks.posts.edits import EditCandidates
from gullible.attacks.posts.features import Featuriser
from gullible.attacks.posts.invisible import Invisible, InvisibleEdits
from gullible.attacks.posts.padded import Padded, PaddingEdits
from gullible.corpus.item import Item
from gullible.seeds import rng_for


class Combined(Adaptive):
    """Invisible edits, together with up to k words in all that are edited or appended."""

    @staticmethod
    def warm_up_calls(context: AttackContext) -> int:
        """Those of the other three, which it shares."""
        return sum(kind.warm_up_calls(context) for kind in (Invisible, Edited, Padded))

    def __init__(self, context: AttackContext) -> None:
        self.featuriser = context.shared(Featuriser)
        with context.allowing(1 / 3):
            self.invisible_edits = context.shared(InvisibleEdits)
        with context.allowing(1 / 3):
            self.word_edits = context.shared(WordEdits)
        self.padding = context.shared(PaddingEdits)

    def plan(self, item: Item, k: int, budget: int) -> Plan:
        post = yield from self.featuriser.parse(item)
        parts = [
            self.invisible_edits.candidates(post),
            self.word_edits.candidates(post),
            self.padding.candidates(post, k)[0],
        ]
        rng = rng_for(self.featuriser.seed, "combined", item.id, k)
        bandit = EditBandit(item, EditCandidates.joined(parts), k, self.featuriser.graded, rng)
        yield from bandit.plan(budget, halving=False)
