"""Fitting each defence in turn, and refusing one that has lost a class."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gullible.attacks.context import AttackContext
from gullible.corpus.duplicates import Seen
from gullible.corpus.item import LABELS, Item
from gullible.defences import FILTERS, filter_class
from gullible.defences.filtering import Filtered, Judge, filtered, pairs_of
from gullible.defences.normalise import Normalised, normalised
from gullible.defences.operating_point import has_collapsed, recalls
from gullible.detectors.meter import Meter
from gullible.detectors.model import Model
from gullible.detectors.protocol import Detector, Training
from gullible.errors import GullibleError
from gullible.progress import note
from gullible.stats import Estimate, proportion
from gullible.studies.audit.settings import DEFAULT_BUDGET
from gullible.studies.data_summary import DataSummary
from gullible.studies.evaluate import forced_calls
from gullible.studies.harden.certificates import fit_certify, fit_stack
from gullible.studies.harden.result import Hardening
from gullible.studies.harden.settings import Settings
from gullible.studies.harden.validation import Validation
lazy from gullible.defences.adversarial import train_adversarially

_FORM_SAMPLE = 300
_FORM_CHANGES = 0.02  # the share of either verdict that `canonical` may change


def _choose_form(model: Model, held: Validation) -> str:
    """`canonical` also undoes case and spacing, so it suits only a model that hardly heeds those."""
    items = Normalised(model.detector, "canonical").cleaned(held.items[:_FORM_SAMPLE])
    before = held.called[:_FORM_SAMPLE]
    changed = forced_calls(model.detector, items, model.rule.threshold) != before
    is_safe = all(changed[side].sum() <= _FORM_CHANGES * side.sum() for side in (before, ~before))
    return "canonical" if is_safe else "fold"


def _drop_rate(judge: Judge, items: Sequence[Item]) -> Estimate:
    threads = np.repeat(np.arange(len(items)), [len(item.comments) for item in items])
    return proportion(~judge.keeps(*pairs_of(items)), threads)


def _require_both_classes(called: np.ndarray, held: Validation, in_sample: bool) -> None:
    before, after = recalls(held.called, held.truth), recalls(called, held.truth)
    for row in np.flatnonzero(has_collapsed(after, before, in_sample)):
        raise GullibleError(
            f"This defence would get {after[row]:.0%} of {LABELS[row]} items right, where the model "
            f"gets {before[row]:.0%}, so it was not saved. Try more labelled {LABELS[row]} items, "
            "another --threshold, or another defence: stack or certify."
        )


def run_hardening(
    model: Model,
    meter: Meter,
    training: Training,
    held: Validation,
    seen: bool,
    about: DataSummary,
    settings: Settings,
) -> tuple[Model, Hardening]:
    """`model` has `meter` inside it. `seen` says that it was fitted on the validation items."""
    name, defences, items = model.name, settings.defences, held.items
    tuned_on = model.tuned_on | Seen.of(training.items)
    if "adversarial" in defences:
        model = replace(train_adversarially(model, training, settings.k), rule=model.rule)

    # Each defence is fitted on what those outside it will pass on.
    form = _choose_form(model, held) if "normalise" in defences else None
    if form:
        outermost = Normalised(model.detector, form)
        items = outermost.cleaned(items)
        training = replace(training, items=outermost.cleaned(training.items))
    context = AttackContext(training, model, DEFAULT_BUDGET, meter=meter)
    context.rationed, judges = settings.max_calls is not None, {}
    for filter_name in (d for d in defences if d in FILTERS):
        note(f"Fitting the {filter_name} filter")
        judges[filter_name] = filter_class(filter_name).fit(context)

    def behind_filters(detector: Detector) -> Detector:
        for judge in judges.values():
            detector = filtered(detector, judge)
        return detector

    fitted, detector = None, behind_filters(model.detector)
    if "stack" in defences:
        passed = training.items
        for judge in judges.values():
            passed = Filtered(model.detector, judge).cleaned(passed)
        fitted = fit_stack(model, replace(training, items=passed), held, seen, settings)
        detector = behind_filters(fitted.detector)
    elif "certify" in defences:
        fitted = fit_certify(replace(model, detector=detector), items, held, seen, settings)
        detector = fitted.detector
    if fitted:
        called, seen = fitted.called, fitted.in_sample
    else:
        called = forced_calls(detector, items, model.rule.threshold)
    _require_both_classes(called, held, seen)

    hardened = replace(
        model,
        detector=normalised(detector, form) if form else detector,
        name=" + ".join([name, *defences]),
        kind=about.kind,
        tuned_on=tuned_on,
        fixed_threshold=model.fixed_threshold or fitted is not None,
    )
    return hardened, Hardening(
        name,
        about,
        list(defences),
        model.built_in is not None,
        model.rule.threshold,
        {label: sum(item.label == label for item in held.items) for label in LABELS},
        seen,
        held.accuracy(held.called == held.truth),
        held.accuracy(called == held.truth),
        proportion(called == held.called, held.clusters),
        form,
        {each: _drop_rate(judge, training.parts.test) for each, judge in judges.items()},
        fitted.certification if fitted else None,
        meter.calls,
    )
