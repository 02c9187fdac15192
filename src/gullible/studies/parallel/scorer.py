"""A model's scores, shared out: a slow model's clean scores and warm-up need not wait on one core."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from gullible.batches import batches
from gullible.corpus.item import Item
from gullible.detectors.protocol import Detector
from gullible.detectors.scoring import Scored, score_each
from gullible.studies.parallel import Workers
from gullible.studies.parallel.job import Job

_SHARE = 64  # items; fixed, so that batches are the same whatever the number of workers
_WORTH_SHARING = 0.05  # seconds a share: a quicker model is done before a worker has the items


def _score(detector: Detector, items: Sequence[Item]) -> Scored:
    return score_each(detector, items, trusted=True)


class Scorer:
    """The first share is scored here, which shows that the model works and how fast it is."""

    def __init__(self, detector: Detector, workers: Workers) -> None:
        self.job, self.workers = Job(_score, detector), workers
        self._pace: float | None = None  # seconds a share

    def _shares(self, shares: dict[str, Sequence[Item]]) -> Iterator[tuple[str, Scored]]:
        if self._pace is None:
            started = time.perf_counter()
            yield "0", score_each(self.job.shared, shares.pop("0"))
            self._pace = time.perf_counter() - started
        workers = self.workers if self._pace > _WORTH_SHARING else Workers()
        yield from workers.run(self.job, shares)

    def __call__(self, items: Sequence[Item]) -> Scored:
        shares = {str(n * _SHARE): share for n, share in enumerate(batches(items, _SHARE))}
        scores, errors = np.zeros(len(items)), dict[int, str]()
        for start, (own, failed) in self._shares(shares):
            scores[int(start) : int(start) + _SHARE] = own
            errors |= {int(start) + row: message for row, message in failed.items()}
        return scores, dict(sorted(errors.items()))
