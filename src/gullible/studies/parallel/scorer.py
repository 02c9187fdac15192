"""A model's scores, shared out: a slow model's clean scores and warm-up need not wait on one core."""

from collections.abc import Sequence

import numpy as np

from gullible.batches import batches
from gullible.corpus.item import Item
from gullible.detectors.protocol import Detector
from gullible.detectors.scoring import Scored, score_each
from gullible.studies.parallel import Workers
from gullible.studies.parallel.job import Job

_SHARE = 64  # items; fixed, so that batches are the same whatever the number of workers


def _score(detector: Detector, items: Sequence[Item]) -> Scored:
    return score_each(detector, items, trusted=True)


class Scorer:
    """`score_each`, for a model that is known to work."""

    def __init__(self, detector: Detector, workers: Workers) -> None:
        self.job, self.workers = Job(_score, detector), workers

    def __call__(self, items: Sequence[Item]) -> Scored:
        shares = {str(n * _SHARE): share for n, share in enumerate(batches(items, _SHARE))}
        scores, errors = np.zeros(len(items)), dict[int, str]()
        for name, (own, failed) in self.workers.run(self.job, shares):
            scores[int(name) : int(name) + _SHARE] = own
            errors |= {int(name) + row: message for row, message in failed.items()}
        return scores, dict(sorted(errors.items()))
