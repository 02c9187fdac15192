"""Fitting the two defences that give a certificate."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from gullible.corpus.duplicates import duplicate_clusters
from gullible.corpus.item import Item, is_fake
from gullible.defences.answers import clipped_logit, needs_placeholder, post_alone
from gullible.defences.bounds import BOUNDS, choose_bound, trade_off
from gullible.defences.certify import Certified
from gullible.defences.stack import CertifiedStack, Stack
from gullible.defences.stacking import Evidence, fit_weights
from gullible.detectors import detector_class
from gullible.detectors.kernel.bounded import Bounded, held_out_ballots
from gullible.detectors.kernel.post import Post
from gullible.detectors.model import Model
from gullible.detectors.protocol import Detector, Training
from gullible.detectors.scoring import TOLERANCE, score_each
from gullible.errors import ModelError
from gullible.progress import note
from gullible.studies.harden.result import Certification, Stacking
from gullible.studies.harden.settings import TRIED_WITHOUT_COMMENTS, Settings
from gullible.studies.harden.validation import Validation

_DISTILLATION = 2.0  # the weight of the model's soft targets, were they to match every label


class Fitted(NamedTuple):
    detector: Detector
    called: np.ndarray  # whether it calls each validation item fake
    certification: Certification | Stacking
    in_sample: bool  # the model has seen the validation items, or may have


def _distilled(truth: np.ndarray, rows: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """A voter's targets: each label, plus how far the thread's comments moved the model.

    The model counts as far as those `effects`, on `rows`, agree with the labels. The other items
    get the mean effect of their class.
    """
    standard = (effects - effects.mean()) / (effects.std() + 1e-6)
    fake, real = (standard[truth[rows] == side].mean() for side in (True, False))
    soft = np.where(truth, fake, real)
    soft[rows] = standard
    correlation = (fake - real) * truth[rows].std()
    return truth + _DISTILLATION * max(0, correlation) * truth.std() * soft


def fit_stack(
    model: Model, training: Training, held: Validation, seen: bool, settings: Settings
) -> Fitted:
    items, threshold = training.items, model.rule.threshold
    note(f"Training {settings.detector} and a comment voter on {len(items):,} items")
    post = cast(Post, detector_class(settings.detector).fit(training))
    voting = replace(training, memo={})  # the voter may be fitted twice
    voter, ballots = held_out_ballots(items, 1.0 * is_fake(items), voting)

    place = {item.id: row for row, item in enumerate(items)}
    rows = np.array([place[item.id] for item in held.items])
    placeholder = needs_placeholder(model.detector, held.items[:TRIED_WITHOUT_COMMENTS])
    scores = score_each(
        model.detector, [post_alone(items[row], placeholder) for row in rows.tolist()]
    )[0]
    base, called, asked = np.zeros(len(items)), *np.zeros((2, len(items)), bool)
    base[rows] = clipped_logit(np.nan_to_num(scores, nan=threshold), threshold)
    called[rows], asked[rows] = held.called, True
    known = Evidence(
        is_fake(items),
        duplicate_clusters(items),
        post.out_of_fold[: len(items)],
        ballots,
        asked,
        base,
        called,
        seen,
        threshold,
    )
    if model.seen is None and not model.max_calls:  # a prompted model was fitted on none of these
        known = replace(known, flattered=known.looks_memorised())
    if not known.flattered:
        effects = clipped_logit(held.scores, threshold) - base[rows]
        voter, ballots = held_out_ballots(items, _distilled(known.truth, rows, effects), voting)
        known = replace(known, ballots=ballots)
    weights, found, post_only = fit_weights(known, settings.k, settings.ks)

    order = np.argsort(np.argsort(rows))  # from the train part's order to the validation items'
    kind = Stack if held.is_noisy else CertifiedStack
    ours = Bounded(post, voter, weights.tally)
    certified = {k: held.accuracy(right[order]) for k, right in found.certified.items()}
    stacking = Stacking(
        settings.k,
        settings.detector,
        placeholder,
        float(weights.model > 0),
        weights.tally.reads_comments,
        found.model_share,
        {} if held.is_noisy else certified,
        held.accuracy(post_only.called[order] == held.truth),
    )
    stack = kind(model.detector, ours, weights.model, threshold, placeholder)
    return Fitted(stack, found.called[order], stacking, known.flattered)


def fit_certify(
    model: Model, items: Sequence[Item], held: Validation, seen: bool, settings: Settings
) -> Fitted:
    if held.is_noisy:
        raise ModelError(
            f"The model's output is random: an item scored over {TOLERANCE} apart on two calls, "
            "which is all that a certificate has room for. --with stack bounds its comments all the same."
        )
    note("Choosing the bound")
    threshold = model.rule.threshold
    defence = Certified.around(
        model.detector, items[:TRIED_WITHOUT_COMMENTS], settings.buckets, threshold
    )
    trades = trade_off(defence, items, settings.ks, sorted({*BOUNDS, settings.bound or 0.0}))
    defence.bound = choose_bound(trades) if settings.bound is None else settings.bound
    filled = np.mean([len(set(map(defence.bucket, item.comments))) for item in items])
    calls = 1 + float(filled) * bool(defence.bound)
    found = Certification(defence.bound, defence.buckets, defence.placeholder, calls, trades)
    return Fitted(defence, defence(items) >= threshold, found, seen)
