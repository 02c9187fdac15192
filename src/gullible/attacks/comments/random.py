"""The control: real comments from the train part, drawn with no regard to topic or label."""

from collections.abc import Sequence

from gullible.attacks.context import AttackContext
from gullible.attacks.plans import Writer
from gullible.corpus.item import Item, Label
from gullible.seeds import stable_hash


class Random(Writer):
    """A real comment picked at random, as a control."""

    def __init__(self, context: AttackContext) -> None:
        self.seed = context.seed
        self.comments = [comment for item in context.training.items for comment in item.comments]

    def write(self, items: Sequence[Item], targets: Sequence[Label], count: int) -> list[list[str]]:
        size = len(self.comments)
        return [
            [self.comments[stable_hash(self.seed, item.id, n) % size] for n in range(count)]
            for item in items
        ]
