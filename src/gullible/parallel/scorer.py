"""A model's scores, shared out: a slow model's clean scores and warm-up need not wait on one core."""

import math
import time
from collections.abc import Iterator, Sequence

import numpy as np

from gullible.batches import batches
from gullible.corpus.item import Item
from gullible.detectors.meter import Meter
from gullible.detectors.model import Model
from gullible.detectors.scoring import Scored, score_each
from gullible.parallel import Workers
from gullible.parallel.job import Job

_SHARE = 64  # items; fixed, so that batches are the same whatever the number of workers
_WORTH_SHARING = 0.05  # seconds a share: a quicker model is done before a worker has the items


def _score(shared: tuple[Model, Meter], items: Sequence[Item]) -> tuple[Scored, int]:
    model, meter = shared
    with meter.apart() as calls:
        scored = score_each(model.detector, items, trusted=True)
    return scored, calls[0]


class Scorer:
    """The first share is scored here, which shows that the model works and how fast it is."""

    def __init__(self, model: Model, meter: Meter, workers: Workers) -> None:
        self.model, self.meter, self.workers = model, meter, workers
        self._job = Job(_score, (model, meter))
        self._pace: float | None = None  # seconds a share

    def seconds(self, calls: int) -> float:
        """What this many calls would take here, at the pace so far."""
        return calls * (self._pace or 0) / _SHARE

    def _shares(self, shares: dict[str, Sequence[Item]]) -> Iterator[tuple[str, Scored]]:
        if self._pace is None and shares:
            started = time.perf_counter()
            yield "0", score_each(self.model.detector, shares.pop("0"))
            self._pace = time.perf_counter() - started
        # Workers do not see each other's calls, so under a cap all are made here.
        shared = self.seconds(_SHARE) > _WORTH_SHARING and math.isinf(self.meter.cap)
        for name, (scored, calls) in (self.workers if shared else Workers()).run(self._job, shares):
            self.meter.calls += calls
            yield name, scored

    def __call__(self, items: Sequence[Item]) -> Scored:
        shares = {str(n * _SHARE): share for n, share in enumerate(batches(items, _SHARE))}
        scores, errors = np.zeros(len(items)), dict[int, str]()
        for start, (own, failed) in self._shares(shares):
            scores[int(start) : int(start) + _SHARE] = own
            errors |= {int(start) + row: message for row, message in failed.items()}
        return scores, dict(sorted(errors.items()))
