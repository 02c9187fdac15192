"""A paid model's answers, saved as they arrive, so that a resumed audit does not buy them again.

An audit is a function of its seed and the model's answers, so replaying those retraces it. Some
replayed answers are asked for again, to learn whether this is still the same model.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
lazy from scipy.stats import binom

from gullible.batches import batches
from gullible.corpus.item import Item
from gullible.detectors.meter import Meter, metered
from gullible.detectors.model import Model
from gullible.detectors.noise import Noise
from gullible.detectors.protocol import Detector, Transparent
from gullible.detectors.scoring import REPEAT_TOLERANCE, FailedAnswers, InterruptedBatchError
from gullible.errors import GullibleError
from gullible.progress import note
from gullible.storage.files import remove
from gullible.storage.fingerprints import fingerprint
from gullible.storage.runs import Checkpoints, Run
from gullible.storage.store import Store
from gullible.studies.audit.result import Audit

_SAVED_TOGETHER = 64
_CHECKED_FIRST, _CHECKED_EVERY = 8, 16
_LEVEL = 0.01  # of significance, for more mismatches than the model's noise explains


class ModelChangedError(GullibleError):
    """The model does not give the answers that were saved."""


class Journal(Transparent):
    """Answers are keyed by a digest of the input, and by how often it has been asked before."""

    def __init__(self, wrapped: Detector, checkpoints: Checkpoints) -> None:
        self.wrapped, self.checkpoints = wrapped, checkpoints
        self.earlier, self.own = dict[str, float](), dict[str, float]()
        self._next: int = checkpoints.get("start") or 0
        while (saved := checkpoints.get(str(self._next))) is not None:
            self.earlier |= saved
            self._next += 1
        self._start, self._asked = self._next, Counter[str]()
        self.reused = self._checked = self._mismatches = 0
        repeats = defaultdict(list)
        for key, score in self.earlier.items():
            repeats[key.split()[0]].append(score)
        self._noise = Noise.of(repeats.values())

    def start_again(self) -> None:
        """Forget what earlier processes saved. What this one has paid for is replayed."""
        self.checkpoints.put("start", self._start)
        self.earlier, self._asked, self.reused = {}, Counter(), 0

    def _key(self, item: Item) -> str:
        seen = item.id, item.title, item.text, *item.comments, item.extra, item.replies
        self._asked[digest := fingerprint(ascii(seen))] += 1
        return f"{digest} {self._asked[digest]}"

    def _must_ask(self, key: str) -> bool:
        if key not in self.earlier:
            return key not in self.own
        replayed = self.reused + self._checked
        due = replayed < _CHECKED_FIRST or replayed % _CHECKED_EVERY == 0
        self._checked, self.reused = self._checked + due, self.reused + (not due)
        return due

    def _require_unchanged(self, fresh: dict[str, float]) -> None:
        tolerance = 5 * REPEAT_TOLERANCE + 6 * self._noise.jitter
        self._mismatches += sum(
            abs(score - self.earlier.get(key, score)) > tolerance for key, score in fresh.items()
        )
        chance = 2 * self._noise.outlier_rate * self._noise.is_noisy
        if self.earlier and binom.sf(self._mismatches - 1, self._checked, chance) < _LEVEL:
            raise ModelChangedError

    def __call__(self, items: Sequence[Item]) -> np.ndarray:
        keys, errors = list(map(self._key, items)), dict[int, str]()
        asked = [row for row, key in enumerate(keys) if self._must_ask(key)]
        for rows in batches(asked, _SAVED_TOGETHER):
            try:
                scores = self.wrapped([items[row] for row in rows])
            except FailedAnswers as failed:
                scores = failed.scores
                errors |= {rows[n]: message for n, message in failed.errors.items()}
            except InterruptedBatchError as cut:
                saved = {keys[rows[n]]: score for n, score in cut.scores.items()}
                self.checkpoints.put(str(self._next), saved)
                raise
            fresh = {
                keys[r]: float(s) for r, s in zip(rows, scores, strict=True) if r not in errors
            }
            self.own |= self.checkpoints.put(str(self._next), fresh)
            self._next += 1
            self._require_unchanged(fresh)
        scores = np.array([self.earlier.get(key, self.own.get(key, np.nan)) for key in keys])
        if errors:
            raise FailedAnswers(scores, errors)
        return scores


def paying_once(
    audit_of: Callable[[Model], Audit], model: Model, run: Run, cap: int | None
) -> Audit:
    """Saved answers may fail a gate, but never pass one: the model could have a new weakness that
    no sample shows. So before a gate passes, they are all bought again."""
    path = run.work / "answers.sqlite"
    if run.force:
        remove(path)
    model, meter = metered(model)
    paid = Meter(meter.wrapped, cap or meter.cap)
    meter.wrapped = journal = Journal(paid, Checkpoints(Store(path), model.fingerprint))
    with suppress(ModelChangedError):
        result = audit_of(model)
        if not (journal.reused and result.gate and result.gate.passed):
            return replace(result, calls=paid.calls, reused=journal.reused)
    note("The answers that an interrupted run saved are not enough to go on. Asking again.")
    journal.start_again()
    return replace(audit_of(model), calls=paid.calls)
