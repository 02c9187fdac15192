"""What `harden` is asked, and the most calls of the model that it can cost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from gullible.corpus.item import Item, Kind
from gullible.defences import choose_defences
from gullible.defences.probes import PROBES
from gullible.detectors.certificate import MOST_K
from gullible.detectors.model import Model
from gullible.detectors.protocol import Defence, layers
from gullible.errors import GullibleError
from gullible.studies.audit.settings import default_ks

REPEATED = 48  # validation items that are scored twice, to measure noise
TRIED_WITHOUT_COMMENTS = 8  # validation items; some models raise on an empty thread
_BUCKETS = {"thread": 16, "account": 64}
_MIN_VALIDATION, _MAX_VALIDATION = 30, 1500
_FIXED_CALLS = 2 * PROBES + REPEATED + 2 * TRIED_WITHOUT_COMMENTS


@dataclass(frozen=True)
class Settings:
    defences: Sequence[str]
    k: int  # planted comments to plan for
    ks: Sequence[int]  # and to report on
    detector: str
    bound: float | None
    buckets: int
    max_calls: int | None

    @classmethod
    def of(
        cls,
        items: Sequence[Item],
        kind: Kind,
        defences: Sequence[str] | None,
        k: int | None,
        detector: str | None,
        bound: float | None,
        buckets: int | None,
        max_calls: int | None,
    ) -> Settings:
        """`bound` and `buckets` belong to `certify`, so either makes that the default."""
        if defences is None:
            certificate = "stack" if bound is None and buckets is None else "certify"
            defences = ["normalise"] if kind == "article" else [certificate, "normalise"]
        if kind == "article" and set(choose_defences(defences)) != {"normalise"}:
            raise GullibleError(
                "The data holds articles, which have no comments, so only `normalise` applies. "
                "If there are comments, give --column comments=NAME or --comments-table FILE."
            )
        if not 0 <= (bound or 0) < 100 or not (buckets is None or 1 <= buckets <= 1024):
            raise GullibleError("--bound is from 0 to 100, and --buckets from 1 to 1024.")
        if "certify" not in defences and (bound, buckets) != (None, None):
            raise GullibleError("--bound and --buckets go with --with certify.")
        if not (k is None or 1 <= k <= MOST_K):
            raise GullibleError(f"-k is the planted comments to plan for, from 1 to {MOST_K}.")
        if detector not in (None, "ngrams", "post"):
            raise GullibleError("The stack's --detector is ngrams or post.")
        usual = default_ks(items)
        return cls(
            choose_defences(defences),
            k or usual[0],
            sorted({1, k or 1, *usual}),
            detector or "ngrams",
            bound,
            buckets or _BUCKETS.get(kind, 1),
            max_calls,
        )


@dataclass(frozen=True)
class HardeningCost:
    """An upper bound for a model that raises no error; `max_calls` holds for any."""

    model: str
    validation_items: int
    calls: int
    unbounded: list[str]  # steps that attack the model, and that only `max_calls` bounds


def most_calls(settings: Settings, model: Model, available: int, exports: bool) -> HardeningCost:
    """With as many of the `available` validation items as the cap leaves calls for."""
    # The undefended score and one in another form, then whatever the defence itself asks.
    each = 1 + ("normalise" in settings.defences)
    each += 1 + settings.buckets if "certify" in settings.defences else 1
    inside = math.prod(d.most_calls for d in layers(model.detector) if isinstance(d, Defence))
    unbounded = [d for d in settings.defences if d in ("adversarial", "generated")]
    unbounded += ["--export"] * exports
    items, cap = min(available, _MAX_VALIDATION), settings.max_calls
    if cap is not None:
        halves = 1 + bool(unbounded)
        items = min(items, (cap // halves // inside - _FIXED_CALLS) // each)
        if items < (least := min(available, _MIN_VALIDATION)):
            needed = halves * inside * (_FIXED_CALLS + each * least)
            raise GullibleError(f"This defence needs --max-calls {needed} or more.")
    calls = cap if cap and unbounded else inside * (_FIXED_CALLS + each * items)
    return HardeningCost(model.name, items, calls, [] if cap else unbounded)
