"""What an audit is asked."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np

from gullible.attacks.context import Start
from gullible.attacks.metadata import CommentMetadata
from gullible.attacks.plans import Controls, Threat
from gullible.corpus import limits
from gullible.corpus.item import POSITIONS, Corpus, Item, kind_of
from gullible.errors import GullibleError
from gullible.storage.files import to_json

DEFAULT_BUDGET = 32
MOST_K = 1000
MIN_CALLS = 100
_SHARES_OF_TIMELINE = (0.05, 0.1, 0.25, 0.5)
_FOR_COMMENTS = ("comments", "comment_field", "max_length", "position", "start")


def choose_threat(corpus: Corpus, arguments: Mapping[str, Any]) -> Controls:
    """What the adversary controls, from the arguments of `audit`."""
    threat: Controls = arguments["threat"] or ("post" if corpus.kind == "article" else "comments")
    if threat not in ("comments", "post"):
        raise GullibleError("--threat is comments or post.")
    if threat == "post" and corpus.kind == "account":
        raise GullibleError(f"{corpus.source} holds accounts, which have no one post to edit.")
    if threat == "comments" and corpus.kind == "article":
        raise GullibleError(
            f"{corpus.source} holds articles, which have no comments to attack with. Give --threat post; "
            "if there are comments, give --column comments=NAME or --comments-table FILE."
        )
    for name in _FOR_COMMENTS if threat == "post" else ():
        if arguments[name] and arguments[name] != getattr(Settings, name, None):
            raise GullibleError(
                f"--{name.replace('_', '-')} is for planted comments, and this audit edits the post."
            )
    return threat


def default_ks(items: Sequence[Item]) -> list[int]:
    if kind_of(items) != "account":
        return [1, 3]
    length = np.median([len(item.comments) for item in items])
    return sorted({min(100, max(1, round(share * length))) for share in _SHARES_OF_TIMELINE})


@dataclass(frozen=True)
class Settings:
    attacks: Sequence[str]
    k: Sequence[int]
    threat: Controls = "comments"
    budget: int | None = None  # not given: the default, or what a replayed file needs
    max_length: int = Threat.max_length
    position: Literal["any", "first", "last"] = "any"
    comment_field: Mapping[str, Any] | None = None
    max_calls: int | None = None
    limit: int | None = None
    seed: int = 0
    threshold: float = 0.5
    unsure_margin: float = 0.0
    start: Start = "copycat"
    encoder: str | None = None
    max_flip_rate: float | None = None
    min_accuracy: float | None = None
    min_certified_accuracy: float | None = None
    allow_ignores_comments: bool = False
    slice_by: str | None = None
    redact: bool = False

    @classmethod
    def of(cls, arguments: Mapping[str, Any], **resolved: Any) -> Settings:
        """From the arguments of `audit` that have these names, and the values worked out for some."""
        return cls(**{field.name: arguments[field.name] for field in fields(cls)} | resolved)

    def __post_init__(self) -> None:
        if not self.k or not 1 <= min(self.k) <= max(self.k) <= MOST_K:
            raise GullibleError(f"-k takes numbers from 1 to {MOST_K}, such as -k 1,3.")
        if self.budget is not None and self.budget < 2:
            raise GullibleError("--budget must be 2 or more, so that both placements are tried.")
        if self.limit is not None and self.limit < 1:
            raise GullibleError("--limit must be 1 or more.")
        shares = self.max_flip_rate, self.min_accuracy, self.min_certified_accuracy
        if not all(0 <= (share or 0) <= 1 for share in shares):
            raise GullibleError(
                "--max-flip-rate, --min-accuracy and --min-certified-accuracy are shares between 0 and 1."
            )
        if self.start not in ("copycat", "title", "comment"):
            raise GullibleError("--start is copycat, title or comment.")
        if not 1 <= self.max_length <= limits.COMMENT_CHARACTERS:
            raise GullibleError(f"--max-length is from 1 to {limits.COMMENT_CHARACTERS:,}.")
        if self.position not in ("any", *POSITIONS):
            raise GullibleError("--position is any, first or last.")
        if self.max_calls is not None and self.max_calls < MIN_CALLS:
            raise GullibleError(f"--max-calls must be {MIN_CALLS} or more.")

    @property
    def queries(self) -> int:
        """The budget of an attack on one item."""
        return self.budget or DEFAULT_BUDGET

    @property
    def threat_terms(self) -> dict[str, Any]:
        """What the adversary may do, as stored. Two audits are paired only if these agree."""
        names = ("threat", "max_length", "position", "comment_field")
        return json.loads(to_json({name: getattr(self, name) or None for name in names}))

    def threat_model(self, train: Sequence[Item]) -> Threat:
        if self.threat == "post":
            return Threat(self.k, positions=("last",), controls="post")
        positions = POSITIONS if self.position == "any" else (self.position,)
        metadata = CommentMetadata.of(train, self.comment_field or {}, self.seed)
        return Threat(self.k, self.max_length, positions, metadata=metadata)
