"""A certified stack around any detector, at one call an item. `docs/certificate.md` has the proof.

    logit = weight * logit f(post alone) + the logit of a `bounded` detector of ours

The model is never shown a comment, so the certificate is that of `bounded`.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.special import expit

from gullible.corpus.item import Item
from gullible.defences.answers import Answers, clipped_logit, post_alone
from gullible.detectors.certificate import certified_k
from gullible.detectors.kernel.bounded import Bounded
from gullible.detectors.protocol import Detector
from gullible.detectors.scoring import TOLERANCE, FailedAnswers, Scored
from gullible.storage.folders import State


class Stack:
    """Around a model with random output, it bounds comments all the same but certifies nothing."""

    most_calls = 1
    hides_comments = True
    reports_failures = True

    def __init__(
        self, inner: Detector, ours: Bounded, weight: float, threshold: float, placeholder: bool
    ) -> None:
        self.inner, self.ours, self.weight = inner, ours, weight
        self.threshold, self.placeholder = threshold, placeholder
        self._answers = Answers()

    def __copy__(self) -> Self:
        """A copy remembers nothing, so it asks the model afresh."""
        return type(self)(self.inner, self.ours, self.weight, self.threshold, self.placeholder)

    def _ask(self, items: Sequence[Item]) -> Scored:
        if not self.weight:
            return np.full(len(items), 0.5), {}
        return self._answers(self.inner, [post_alone(item, self.placeholder) for item in items])

    def _weighted(self, scores: np.ndarray) -> np.ndarray:
        return self.weight * clipped_logit(scores, self.threshold)

    def __call__(self, items: Sequence[Item]) -> np.ndarray:
        answers, errors = self._ask(items)
        scores = expit(self._weighted(answers) + self.ours.logits(items))
        if errors:
            raise FailedAnswers(scores, errors)
        return scores

    def state(self) -> State:
        config = {name: getattr(self, name) for name in ("weight", "threshold", "placeholder")}
        certifies = isinstance(self, CertifiedStack)
        return State("stack", config | {"certifies": certifies}, parts={"ours": self.ours.state()})


class CertifiedStack(Stack):
    def certified_k(self, items: Sequence[Item], threshold: float) -> np.ndarray:
        """It holds though the model's score be off by TOLERANCE. It is 0 where the model fails."""
        answers, (lowest, highest) = self._ask(items)[0][:, None], self.ours.logit_bounds(items)
        return certified_k(
            lowest + self._weighted(answers - TOLERANCE),
            highest + self._weighted(answers + TOLERANCE),
            threshold,
        )


def stack_from_state(inner: Detector, state: State) -> Stack:
    config = dict(state.config)
    kind = CertifiedStack if config.pop("certifies") else Stack
    return kind(inner, Bounded.from_state(state.parts["ours"]), **config)
