"""Building a defence, and measuring on validation items what it costs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gullible.attacks.context import AttackContext
from gullible.corpus.duplicates import Seen, duplicate_clusters
from gullible.corpus.folds import sample
from gullible.corpus.item import Item, kind_of
from gullible.defences import FILTERS, filter_class
from gullible.defences.bounds import BOUNDS, BoundResult, choose_bound, trade_off
from gullible.defences.certify import Certified
from gullible.defences.filtering import filtered, pairs_of
from gullible.detectors.meter import metered
from gullible.detectors.model import Model
from gullible.detectors.protocol import Training
from gullible.detectors.scoring import TOLERANCE
from gullible.errors import GullibleError, ModelError
from gullible.parallel import Workers
from gullible.parallel.scorer import Scorer
from gullible.progress import note
from gullible.stats import Estimate, proportion
from gullible.studies.audit.checks import take_baseline
from gullible.studies.audit.settings import DEFAULT_BUDGET, default_ks
from gullible.studies.data_summary import DataSummary

_BUCKETS = {"thread": 16, "account": 64}
_LEAST_VALIDATION = 30
_MOST_VALIDATION = 1500


@dataclass(frozen=True)
class Certification:
    bound: float
    buckets: int
    placeholder: bool
    calls_per_item: float
    trades: list[BoundResult]


@dataclass(frozen=True)
class Hardening:
    model: str
    data: DataSummary
    defences: list[str]
    whole: bool  # the folder holds the model too, and not only a defence for the user's own
    validation_items: int
    validation_seen: bool  # the model had been fitted on them, so the figures flatter it
    accuracy_before: Estimate
    accuracy_after: Estimate
    real_comments_dropped: dict[str, Estimate]
    certification: Certification | None


def _validation(model: Model, training: Training) -> tuple[list[Item], bool]:
    """Train items that the model was not fitted on, where there are enough."""
    seen = (model.seen or Seen()).covers(training.items)
    unfitted = [
        item
        for item, known in zip(training.items, seen, strict=True)
        if not known or item.fingerprint in model.held_out
    ]
    enough = len(unfitted) >= min(_LEAST_VALIDATION, len(training.items) // 8)
    return sample(
        unfitted if enough and unfitted else training.items, _MOST_VALIDATION, training.seed
    ), not enough


def run_hardening(
    model: Model,
    training: Training,
    about: DataSummary,
    defences: Sequence[str],
    bound: float | None,
    buckets: int | None,
) -> tuple[Model, Hardening]:
    if (bound is not None and not 0 <= bound < 100) or (
        buckets is not None and not 1 <= buckets <= 1024
    ):
        raise GullibleError("--bound is from 0 to 100, and --buckets from 1 to 1024.")
    name, ks = model.name, sorted({1, *default_ks(training.items)})
    held, seen = _validation(model, training)
    baseline = take_baseline(model, held, Scorer(*metered(model), Workers()))
    if "certify" in defences and baseline.noise > TOLERANCE:
        raise ModelError(
            f"The model's output is random: an item scored {baseline.noise:.2g} apart on two calls, "
            f"and a certificate has room for {TOLERANCE}."
        )
    if baseline.errors:
        note(
            f"The model raised on {len(baseline.errors)} validation items, which are left out. {min(baseline.errors.values())}"
        )
    before = np.delete(baseline.correct, list(baseline.errors))
    held = [item for row, item in enumerate(held) if row not in baseline.errors]
    if "adversarial" in defences:
        from gullible.defences.adversarial import train_adversarially

        model = replace(
            train_adversarially(model, training, default_ks(training.items)[0]), rule=model.rule
        )

    detector, dropped, certification = model.detector, {}, None
    context, unfiltered = AttackContext(training, model, DEFAULT_BUDGET), training.parts.test
    for filter_name in (d for d in defences if d in FILTERS):
        note(f"Fitting the {filter_name} filter")
        judge = filter_class(filter_name).fit(context)
        detector = filtered(detector, judge)
        threads = np.repeat(np.arange(len(unfiltered)), [len(item.comments) for item in unfiltered])
        dropped[filter_name] = proportion(~judge.keeps(*pairs_of(unfiltered)), threads)
    if "certify" in defences:
        note("Choosing the bound")
        detector = Certified.around(
            detector, held, buckets or _BUCKETS[kind_of(training.items)], model.rule.threshold
        )
        trades = trade_off(detector, held, ks, sorted({*BOUNDS, bound or 0.0}))
        detector.bound = choose_bound(trades) if bound is None else bound
        calls = [
            1 + len(set(map(detector.bucket, item.comments))) * bool(detector.bound)
            for item in held
        ]
        certification = Certification(
            detector.bound, detector.buckets, detector.placeholder, float(np.mean(calls)), trades
        )

    clusters, after = duplicate_clusters(held), model.rule.correct(detector(held), held)
    hardened = replace(
        model,
        detector=detector,
        name=" + ".join([name, *defences]),
        kind=kind_of(training.items),
        tuned_on=model.tuned_on | Seen.of(training.items),
        fixed_threshold=model.fixed_threshold or "certify" in defences,
    )
    return hardened, Hardening(
        name,
        about,
        list(defences),
        model.built_in is not None,
        len(held),
        seen,
        proportion(before, clusters),
        proportion(after, clusters),
        dropped,
        certification,
    )
