"""A model's scores, shared out: a slow model's clean scores and warm-up need not wait on one core."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from gullible.batches import batches
from gullible.corpus.item import Item
from gullible.detectors.meter import Meter
from gullible.detectors.model import Model
from gullible.detectors.scoring import Scored, score_each
from gullible.parallel import Workers
from gullible.parallel.job import Job
from gullible.parallel.pace import Pace

_SHARE = 64  # items; fixed, so that batches are the same whatever the number of workers
_WORTH_SHARING = 0.05  # seconds a share: a quicker model is done before a worker has the items
_USUAL_CALLS = 10_000  # of even a short audit


def _score(shared: tuple[Model, Meter], items: Sequence[Item]) -> tuple[Scored, int]:
    model, meter = shared
    with meter.apart() as calls:
        scored = score_each(model.detector, items, trusted=True)
    return scored, calls[0]


class Scorer:
    """The first shares are scored here, which shows that the model works and how fast it is."""

    def __init__(self, model: Model, meter: Meter, workers: Workers) -> None:
        self.model, self.meter, self.workers = model, meter, workers
        self.pace, self._job = Pace(), Job(_score, (model, meter))

    def _shares(self, shares: dict[str, Sequence[Item]]) -> Iterator[tuple[str, Scored]]:
        while shares and not self.pace.is_known:
            share = shares.pop(name := next(iter(shares)))
            with self.pace.timing(len(share)):
                scored = score_each(self.model.detector, share, trusted=bool(self.pace.timings))
            yield name, scored
        # Workers do not see each other's calls, so under a cap all are made here.
        shared = self.pace.seconds(_SHARE) > _WORTH_SHARING and math.isinf(self.meter.cap)
        workers = self.workers if shared else Workers()
        workers = self.pace.worthwhile(workers, self.pace.seconds(_USUAL_CALLS))
        for name, (scored, calls) in workers.run(self._job, shares):
            self.meter.calls += calls
            yield name, scored

    def __call__(self, items: Sequence[Item]) -> Scored:
        shares = {str(n * _SHARE): share for n, share in enumerate(batches(items, _SHARE))}
        scores, errors = np.zeros(len(items)), dict[int, str]()
        for start, (own, failed) in self._shares(shares):
            scores[int(start) : int(start) + _SHARE] = own
            errors |= {int(start) + row: message for row, message in failed.items()}
        return scores, dict(sorted(errors.items()))
