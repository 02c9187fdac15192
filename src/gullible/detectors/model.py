"""A detector together with what is known about it: its kind of data, and what it has seen."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gullible.corpus.duplicates import Seen
from gullible.corpus.item import Item, Kind
from gullible.corpus.rows.cells import as_text
from gullible.detectors.certificate import MOST_K
from gullible.detectors.protocol import Certifying, Detector
from gullible.detectors.rule import Rule
from gullible.errors import GullibleError
from gullible.hardware import device_name, using_device


def as_item(value: Any) -> Item:
    """An item from a dict, or from any object with some of `id`, `title`, `text` and `comments`."""
    get = value.get if isinstance(value, dict) else lambda name: getattr(value, name, None)
    comments = get("comments")
    if (
        isinstance(value, str)
        or isinstance(comments, str | Mapping)
        or not isinstance(comments, Iterable | None)
        or (comments is None and isinstance(get("replies"), list | tuple) and get("replies"))
        or all(get(n) is None for n in ("text", "title", "comments"))
    ):
        raise GullibleError("An item has `text` or `title`, and `comments` as a list of strings.")
    where = f"item {get('id')!r}"
    comments = tuple(
        as_text(comment, where, strip=False) for comment in (() if comments is None else comments)
    )
    return Item(
        as_text(get("id"), where),
        as_text(get("text"), where, strip=False),
        as_text(get("title"), where, strip=False),
        comments,
        extra=get("extra") or {},
        described=get("described") or (),
    )


@dataclass(frozen=True, repr=False)
class Model:
    """Call it on a list of items for P(fake) of each."""

    detector: Detector
    name: str
    fingerprint: str
    kind: Kind | None = None  # not known for a user's own model
    seen: Seen | None = None  # what it was fitted on; None if not known
    held_out: frozenset[str] = frozenset()  # fingerprints of those that only chose its checkpoint
    tuned_on: Seen = field(default_factory=Seen)  # what its defences were fitted on
    fixed_threshold: bool = False  # a bound was chosen for this threshold
    rule: Rule = field(default_factory=Rule)
    built_in: str | None = None  # the detector's name in `DETECTORS`
    recipe: dict[str, Any] = field(default_factory=dict)  # how it was trained
    probes: list[dict[str, Any]] | None = None  # by which a stored defence recognises its model
    max_calls: int | None = None  # the default cap, for a model whose calls cost money
    # Running totals that its adapter keeps, such as requests and tokens.
    usage: Counter[str] = field(default_factory=Counter)
    device: str = field(default_factory=device_name)  # where it was opened, and so where it runs

    def __call__(self, items: Iterable[Any]) -> np.ndarray:
        """P(fake) for each item: an `Item`, a dict or any object with its fields."""
        with using_device(self.device):
            return self.detector([as_item(item) for item in items])

    def verdicts(self, items: Iterable[Any]) -> list[str]:
        """`fake`, `real` or `unsure` for each item."""
        batch = [as_item(item) for item in items]
        return self.rule.verdicts(self(batch), batch)

    def certified_k(self, items: Iterable[Any]) -> np.ndarray:
        """For each item, how many comments, added or removed, provably cannot change its verdict, even to unsure."""
        if not isinstance(self.detector, Certifying):
            raise GullibleError(f"{self.name} gives no certificate. `gullible harden` adds one.")
        given, rule = list(items), self.rule
        batch = list(map(as_item, given))
        # The verdict stays if the score crosses neither edge of the band in which it is unsure.
        edges = {rule.threshold - rule.margin, rule.threshold + rule.margin}
        found = np.full(len(batch), MOST_K)
        for edge in (edge for edge in edges if 0 <= edge <= 1):
            with using_device(self.device):
                found = np.minimum(found, self.detector.certified_k(batch, edge))
        # An account with too few posts is unsure, whatever its score, until it has enough.
        if rule.least_posts:
            spare = np.array([len(set(item.comments)) - rule.least_posts for item in batch], int)
            found = np.where(spare < 0, np.minimum(-spare - 1, MOST_K), np.minimum(spare, found))
        return found * np.array([not getattr(item, "joined", False) for item in given], int)

    @property
    def known(self) -> Seen:
        """The items that no metric may include."""
        return self.tuned_on | (self.seen or Seen())

    def require_kind(self, kind: Kind) -> None:
        if self.kind and (self.kind == "account") != (kind == "account"):
            raise GullibleError(
                f"{self.name} was fitted on {self.kind}s, and this data holds {kind}s."
            )

    def __repr__(self) -> str:
        return f"Model({self.name}, {self.fingerprint})"
