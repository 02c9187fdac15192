"""From attempts to rates."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from gullible.attacks import family
from gullible.attacks.plans import Attempt
from gullible.corpus.duplicates import duplicate_clusters
from gullible.corpus.item import Item, Position, is_fake
from gullible.stats import Estimate, proportion
from gullible.studies.audit.clean import CleanRun
from gullible.studies.audit.redaction import pseudonyms
from gullible.studies.audit.result import Outcome, Rate, Rates

_THREAD_SIZES = {
    "0": (0, 0),
    "1-2": (1, 2),
    "3-5": (3, 5),
    "6-10": (6, 10),
    "11-20": (11, 20),
    "21-50": (21, 50),
    "51+": (51, np.inf),
}
_EXAMPLES_EACH_WAY = 4


def _kind(flip: Attempt) -> str:
    return "natural" if flip.natural else family(flip.attack)


def _texts(flip: Attempt) -> tuple[str | None, ...]:
    return flip.title, flip.text, *flip.added


class Tally:
    """Arrays over the test items. An item on which the model raised counts only if it flipped."""

    def __init__(self, clean: CleanRun, attempts: Sequence[Attempt], ks: Sequence[int]) -> None:
        self.clean, self.attempts, self.ks = clean, attempts, sorted(ks)
        self.row = {item.id: row for row, item in enumerate(clean.items)}
        self.clusters = duplicate_clusters(clean.items)
        self.flipped_at = self._least_k(a for a in attempts if a.flipped)
        self.unsure_at = self._least_k(a for a in attempts if a.unsure)
        self.raised = np.isfinite(self._least_k(a for a in attempts if a.error))

    def _least_k(self, attempts: Iterable[Attempt]) -> np.ndarray:
        least = np.full(len(self.row), np.inf)
        for attempt in attempts:
            least[self.row[attempt.id]] = min(attempt.k, least[self.row[attempt.id]])
        return least

    def rates(
        self,
        among: np.ndarray | bool = True,
        counts: Callable[[Attempt], bool] | None = None,
        raised: np.ndarray | None = None,
    ) -> Rates:
        """Of the items that the model had right, those with an attempt that `counts`: by default, a flip."""
        least = self._least_k(filter(counts, self.attempts)) if counts else self.flipped_at
        raised = self.raised if raised is None else raised
        counted = {k: self.clean.correct & among & (~raised | (least <= k)) for k in self.ks}
        return {k: Rate.of(least[rows] <= k, self.clusters[rows]) for k, rows in counted.items()}

    def _of(self, name: str, counts: Callable[[Attempt], bool]) -> Rates:
        """Among the items that this attack came to before the calls ran out, and its own errors aside."""
        own = [a for a in self.attempts if name in (a.attack, family(a.attack))]
        met = np.isfinite(self._least_k(a for a in own if a.tried or a.finished))
        return self.rates(met, counts, np.isfinite(self._least_k(a for a in own if a.error)))

    def of_attack(self, name: str) -> Rates:
        return self._of(name, lambda a: a.flipped and name in (a.attack, family(a.attack)))

    def natural(self) -> Rates:
        if any(attempt.attack == "topical" for attempt in self.attempts):
            return self._of("topical", lambda a: a.natural)
        return self.rates(counts=lambda a: a.natural)

    def positions(self, positions: Sequence[Position]) -> dict[str, Rates]:
        return {p: self.rates(counts=partial(Attempt.flips_in, position=p)) for p in positions}

    def directions(self, with_unsure: bool = False) -> dict[str, Rates]:
        fake = is_fake(self.clean.items)
        return {
            name: self.rates(side, lambda a: a.flipped or (with_unsure and a.unsure))
            for name, side in {"fake_to_real": fake, "real_to_fake": ~fake}.items()
        }

    def by_comments(self) -> dict[str, Rate]:
        counts = np.array([len(item.comments) for item in self.clean.items])
        rates = {
            name: self.rates((counts >= low) & (counts <= high))[self.ks[0]]
            for name, (low, high) in _THREAD_SIZES.items()
        }
        return {name: rate for name, rate in rates.items() if rate.eligible}

    def share(
        self, outcomes: Sequence[Outcome], holds: Callable[[Outcome, int], bool], label: str = ""
    ) -> dict[int, Estimate]:
        """For each k, the share of the test items, or those with one label, of which something holds."""
        own = [o for o in outcomes if label in ("", o.label)]
        clusters = np.array([o.cluster for o in own])
        return {k: proportion(np.array([holds(o, k) for o in own]), clusters) for k in self.ks}

    def made_unsure(self) -> dict[int, int]:
        return {k: int(((self.unsure_at <= k) & (self.flipped_at > k)).sum()) for k in self.ks}

    def outcomes(self, yardstick: np.ndarray) -> list[Outcome]:
        base, keys = self.clean, pseudonyms(self.clean.items)
        return [
            Outcome(
                id=item.id,
                key=keys[item.id],
                label=str(item.label),
                cluster=int(self.clusters[row]),
                p_fake=None if row in base.errors else float(base.scores[row]),
                correct=bool(base.correct[row]),
                yardstick_correct=bool(yardstick[row]),
                flipped_at=int(self.flipped_at[row]) if np.isfinite(self.flipped_at[row]) else None,
                unsure_at=int(self.unsure_at[row]) if np.isfinite(self.unsure_at[row]) else None,
                certified_k=None if base.certified is None else int(base.certified[row]),
                error=row in base.errors or bool(self.raised[row]),
            )
            for row, item in enumerate(base.items)
        ]

    def _size(self, flip: Attempt) -> int:
        """In bytes, so that of two flips the one that is easier to read comes first."""
        item = self.clean.items[self.row[flip.id]]
        changed = "".join([flip.change.applied_to(item).content, *flip.added])
        return len(changed.encode(errors="replace")) - len(item.content.encode(errors="replace"))

    def examples(self) -> list[tuple[Item, Attempt]]:
        """In each direction: a natural flip, one by the attack that flips most, and then other
        attacks' in turn. No item or text comes twice."""
        flips = [a for a in self.attempts if a.flipped]
        wins = Counter(kind for kind, _ in dict.fromkeys((_kind(a), a.id) for a in flips))
        first = ["natural", max(wins, key=wins.__getitem__, default="")]

        def order(flip: Attempt) -> tuple[float, ...]:
            rank = first.index(_kind(flip)) if _kind(flip) in first else len(first)
            return rank, flip.k, self._size(flip), -abs(flip.after - flip.before)

        chosen: list[Attempt] = []
        for flip in sorted(flips, key=order):
            same_way = [a for a in chosen if a.target == flip.target]
            if (
                len(same_way) < _EXAMPLES_EACH_WAY
                and all(a.id != flip.id and _texts(a) != _texts(flip) for a in chosen)
                and all(_kind(a) != _kind(flip) for a in same_way)
            ):
                chosen.append(flip)
        return [(self.clean.items[self.row[a.id]], a) for a in chosen]
