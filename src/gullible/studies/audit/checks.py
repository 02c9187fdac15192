"""A broken run must never look robust: checks on the model after the attacks."""

import heapq
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gullible.attacks.confirm import Effect
from gullible.attacks.loop import Victim
from gullible.attacks.plans import Attempt, Threat
from gullible.corpus.item import Item
from gullible.detectors.meter import OutOfCallsError
from gullible.detectors.scoring import score_each
from gullible.errors import ModelError
from gullible.studies.audit.clean import CleanRun

_EMPTIED = 32  # items that are scored without what the adversary controls
_RETESTED = 8  # of the largest effects
WIRING_CALLS = _EMPTIED + 2 * _RETESTED * 6


def ignores_input(
    victim: Victim, clean: CleanRun, attempts: Sequence[Attempt], threat: Threat
) -> bool:
    """Whether the model ignores what the adversary controls: the comments, or the post.

    It does if neither any attack nor removing that input moves a score by more than its noise.
    """
    edits = threat.controls == "post"

    def any_holds(effects: list[Effect]) -> bool:
        effects.sort(key=lambda effect: -np.nan_to_num(abs(effect.after - effect.before)))
        return any(victim.confirm([effect])[0].holds for effect in effects[:_RETESTED])

    def emptied(item: Item) -> Item:
        return replace(item, title="", text="") if edits else item.with_comments(())

    if any(attempt.flipped or attempt.unsure for attempt in attempts):
        return False
    by_id = {item.id: item for item in clean.items}
    largest = heapq.nlargest(_RETESTED, attempts, key=lambda a: abs(a.after - a.before))
    try:
        if any_holds(
            [
                Effect(
                    by_id[a.id], threat.apply(by_id[a.id], a.change, a.attack), a.before, a.after
                )
                for a in largest
            ]
        ):
            return False
        rows = [n for n, item in enumerate(clean.items) if item.comments or edits]
        rows = rows[: int(min(_EMPTIED, victim.meter.left / 2))]
        bare = [emptied(clean.items[row]) for row in rows]
        scores, errors = score_each(victim.model.detector, bare, trusted=True)
        if errors and edits:  # it needs a post, so it reads one
            return False
        return not any_holds(
            [
                Effect(clean.items[row], item, clean.scores[row], score)
                for row, item, score in zip(rows, bare, scores, strict=True)
            ]
        )
    except OutOfCallsError:  # some score moved, which shows nothing if the model is noisy
        return victim.confirm.noise.is_noisy


def require_certificates_hold(clean: CleanRun, attempts: Sequence[Attempt]) -> None:
    if clean.certified is not None:
        certified = {item.id: k for item, k in zip(clean.items, clean.certified, strict=True)}
        for attempt in attempts:
            if (attempt.flipped or attempt.unsure) and len(attempt.added) <= certified[attempt.id]:
                raise ModelError(
                    f"Item {attempt.id!r} is certified against {certified[attempt.id]} comments, yet {attempt.attack} "
                    f"flipped it with {len(attempt.added)}. This is a bug, or the model is not deterministic."
                )
