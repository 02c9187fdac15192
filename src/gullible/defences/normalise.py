"""Undoing invisible edits before the detector reads an item."""

from collections.abc import Sequence

import numpy as np

from gullible.corpus.item import Item
from gullible.defences.preprocessing import KeepsCertificate
from gullible.detectors.protocol import Certifying, Detector
from gullible.detectors.scoring import FailedAnswers, score_each
from gullible.storage.folders import State
from gullible.text.folding import canonical, fold, folded

FORMS = {"fold": fold, "canonical": canonical}


class Normalised:
    most_calls = 1
    reports_failures = True

    def __init__(self, inner: Detector, form: str) -> None:
        self.inner, self.form = inner, form

    def cleaned(self, items: Sequence[Item]) -> list[Item]:
        return [folded(item, FORMS[self.form]) for item in items]

    def __call__(self, items: Sequence[Item]) -> np.ndarray:
        scores, errors = score_each(self.inner, self.cleaned(items), trusted=True)
        if errors:
            raise FailedAnswers(scores, errors)
        return scores

    def state(self) -> State:
        return State("normalise", {"form": self.form})


class _CertifiedNormalised(Normalised, KeepsCertificate):
    pass


def normalised(inner: Detector, form: str) -> Normalised:
    return (_CertifiedNormalised if isinstance(inner, Certifying) else Normalised)(inner, form)
