"""One step of expectation-maximisation over wrong labels: refit to the probability of the true one."""

import numpy as np
from scipy.special import expit, logit

from gullible.detectors.kernel.ridge import PENALTIES, Solution
from gullible.detectors.kernel.system import KernelSystem

_SUREST = 0.2  # of each class
_NOISE_RATES = 0.01, 0.45  # the least and the most that are believed
_FOLDS = 5


def confident_disagreements(truth: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """For the items that held-out logits are surest of, whether the label says otherwise."""
    order = np.argsort(logits, kind="stable")
    real, fake = (max(1, round(_SUREST * count)) for count in ((~truth).sum(), truth.sum()))
    ranked: np.ndarray = truth[order]
    surest_real, surest_fake = ranked[:real], ranked[-fake:]
    return np.append(surest_real, ~surest_fake)


def soft_labels(truth: np.ndarray, logits: np.ndarray) -> tuple[np.ndarray, float]:
    """Each item's probability of being fake, by Bayes's rule from its held-out logit and its label.

    Also returns how far a flipped label moves that probability, on average.
    """
    rate = np.clip(confident_disagreements(truth, logits).mean(), *_NOISE_RATES)
    prior = logits / (1 - 2 * rate)  # flips at this rate shrink a small logit by this factor
    if_fake, if_real = expit(prior - logit(rate)), expit(prior + logit(rate))
    return np.where(truth, if_fake, if_real), float((if_fake - if_real).mean())


def self_trained(
    system: KernelSystem, truth: np.ndarray, logits: np.ndarray, penalty: float
) -> tuple[Solution, tuple[float, float]]:
    """The refitted head, and the slope and offset that put it on the scale of `logits`.

    Its own held-out scores have seen each label through the others' soft labels, so they cannot
    be calibrated against the labels. The penalty shrinks with the variance of the targets' noise.
    """
    soft, moved = soft_labels(truth, logits)
    penalty, folds = max(penalty * moved**2, PENALTIES[0]), system.clusters % _FOLDS
    head = system.solve(soft - soft.mean(), [penalty], folds, system.smoothing)
    slope = np.cov(head.held, logits, bias=True)[0, 1] / (head.held.var() + 1e-12)
    return head, (float(slope), float(logits.mean() - slope * head.held.mean()))
