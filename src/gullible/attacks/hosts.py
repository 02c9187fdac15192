"""Host items: train items under which an attack measures its changes before it meets a test item."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gullible.attacks.context import AttackContext
from gullible.attacks.plans import Change
from gullible.corpus.folds import sample
from gullible.corpus.item import LABELS, Item, Label, other

MOST_DRAWN = 96
_CERTAIN = 4.0  # the logit that a rounded score of 0 or 1 is taken for
_ROUNDING = 1e-4  # in logits


@dataclass(frozen=True)
class Hosts:
    """Items that the victim does not yet call `target`, with their margins."""

    context: AttackContext
    target: Label
    items: Sequence[Item]
    margins: np.ndarray
    graded: bool  # its scores vary smoothly, and are not a few fixed values such as 0 and 1

    @classmethod
    def draw(cls, context: AttackContext, most: int = MOST_DRAWN) -> dict[Label, Hosts]:
        """More are drawn for a model that is not graded, since each tells less."""
        edits = context.threat.controls == "post"
        candidates = context.training.items if edits else context.pool.threads
        sides = [
            sample([i for i in candidates if i.label == label], MOST_DRAWN, context.seed)
            for label in LABELS
        ]
        drawn = [side[n] for n in range(most // 2) for side in sides if n < len(side)]
        scores = context.ask(drawn[: context.afford(24, 0.06)])
        if not (graded := 2 * len(np.unique(scores.round(9))) > len(scores)):
            rest = drawn[len(scores) :]
            scores = np.append(scores, context.ask(rest[: context.afford(len(rest), 0.1)]))
        found = {}
        for target in LABELS:
            margins = context.victim.rule.overshoot(scores, target)
            rows = np.flatnonzero(margins <= 0)
            rows = rows if len(rows) else np.flatnonzero(np.isfinite(margins))
            margins = margins if graded else margins.clip(-_CERTAIN, _CERTAIN)
            items = [replace(drawn[row], label=other(target)) for row in rows]
            found[target] = cls(context, target, items, margins[rows], graded)
        return found

    def __len__(self) -> int:
        return len(self.items)

    def take(self, rows: Sequence[int] | np.ndarray) -> Hosts:
        rows = np.array(rows, int)
        return replace(self, items=[self.items[row] for row in rows], margins=self.margins[rows])

    def first(self, count: int) -> Hosts:
        return self.take(range(min(count, len(self))))

    @property
    def resolution(self) -> float:
        """The least gain that is more than rounding and the model's jitter."""
        return max(_ROUNDING, 12 * self.context.noise)

    def gains_of(self, attacked: Sequence[Item], rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """How far, in logits, changed copies of these hosts moved to the target; 0 if not known."""
        margins = self.context.victim.rule.overshoot(self.context.ask(attacked), self.target)
        most = np.inf if self.graded else _CERTAIN
        before = self.margins[np.array(rows, int)]
        return np.nan_to_num(margins.clip(-most, most) - before)

    def gains(self, changes: Sequence[Change]) -> np.ndarray:
        """[changes, hosts]."""
        attacked = [change.applied_to(item) for change in changes for item in self.items]
        rows = np.tile(np.arange(len(self)), len(changes))
        return self.gains_of(attacked, rows).reshape(len(changes), len(self))
