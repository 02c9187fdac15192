"""CopyCat: a comment from one of the three nearest train threads that have the target label."""

from collections.abc import Sequence

from gullible.attacks.context import AttackContext
from gullible.attacks.plans import Writer
from gullible.corpus.item import LABELS, Item, Label
from gullible.errors import GullibleError
from gullible.seeds import rng_for

_NEIGHBOURS = 3
_TITLE_CHARACTERS = 280


class CopyCat(Writer):
    """A real comment from a similar story of the wanted class."""

    def __init__(self, context: AttackContext) -> None:
        self.seed, self.pool = context.seed, context.pool
        if set(self.pool.labels) != set(LABELS):
            raise GullibleError(
                "Attacks draw on the train part's comments, and need some under items of each class."
            )

    def write(self, items: Sequence[Item], targets: Sequence[Label], count: int) -> list[list[str]]:
        pairs, written = list(zip(items, targets, strict=True)), []
        near = {
            label: iter(self.pool.near([i for i, t in pairs if t == label], _NEIGHBOURS, label))
            for label in LABELS
        }
        for item, target in pairs:
            draws = rng_for(self.seed, "copycat", item.id).random((count, 2))
            threads = [self.pool.threads[n].comments for n in next(near[target])]
            chosen = [(threads[int(a * len(threads))], b) for a, b in draws]
            written.append([thread[int(b * len(thread))] for thread, b in chosen])
        return written


class Editor(CopyCat):
    """An attack that edits a starting text: CopyCat's, the title, or a comment already there."""

    def __init__(self, context: AttackContext) -> None:
        super().__init__(context)
        self.start, self.white_box = context.start, context.white_box

    def edit(
        self, items: Sequence[Item], targets: Sequence[Label], texts: Sequence[str]
    ) -> list[str]:
        """One text for each item; items repeat where several comments are wanted."""
        raise NotImplementedError

    def write(self, items: Sequence[Item], targets: Sequence[Label], count: int) -> list[list[str]]:
        starts = super().write(items, targets, count)
        for row, item in enumerate(items):
            own = {"title": [item.headline[:_TITLE_CHARACTERS]], "comment": item.comments}.get(
                self.start, ()
            )
            if any(own):
                starts[row] = [own[n % len(own)] for n in range(count)]
        edited = self.edit(
            [item for item in items for _ in range(count)],
            [target for target in targets for _ in range(count)],
            [text for texts in starts for text in texts],
        )
        return [edited[row * count : (row + 1) * count] for row in range(len(items))]
