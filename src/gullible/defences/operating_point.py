"""Keeping a model's operating point: its recall on each class, at the user's threshold."""

import numpy as np

COLLAPSED = 0.1  # a recall below this is no operating point worth keeping
_MOST_RECALL = 0.995  # and one above this would rest on a single item
_PAST = 0.1  # of the rarer class's share: a rate this far past the true one is the model's own


def recalls(called_fake: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """On the fake class, then on the real."""
    return np.array([(called_fake[side] == truth[side]).mean() for side in (truth, ~truth)])


def has_collapsed(after: np.ndarray, before: np.ndarray, flattered: bool) -> np.ndarray:
    """For each class, whether its recall has collapsed.

    A `flattered` model was measured on its own training items, so `before` is then ignored.
    """
    return (after < COLLAPSED / 2) | ((after < before / 2) & (not flattered))


def matching_cut(
    logits: np.ndarray, truth: np.ndarray, called: np.ndarray, usual: float, flattered: bool
) -> float:
    """The threshold on these logits at which neither class's recall is below that of `called`.

    It is as near to `usual` as that allows. Where no threshold does it, the classes share the loss.
    A `flattered` model's recalls are inflated by its training items, so its rate of fake verdicts
    is matched instead.
    """
    wanted = recalls(called, truth).clip(max=_MOST_RECALL)
    wanted = wanted if wanted.min() >= COLLAPSED else np.full(2, COLLAPSED)

    def cuts(loss: float) -> tuple[float, float]:
        fake, real = (wanted - loss).clip(COLLAPSED, 1)
        return np.quantile(logits[~truth], real), np.quantile(logits[truth], 1 - fake)

    for loss in [0] if flattered else np.arange(0, 1, 0.005):
        low, high = cuts(loss)
        if low <= high:
            return float(np.clip(usual, low, high))
    share, ours, true = called.mean(), (logits >= usual).mean(), truth.mean()
    # On items that it has seen, a model is drawn towards the true share, which so says nothing of
    # where it cuts. Only a share beyond ours, or well past the true one, is its own choice.
    beyond = (share - true) * np.sign(true - ours) / (_PAST * min(true, 1 - true))
    trust = 1 if (share - ours) * (true - ours) <= 0 else np.clip(beyond, 0, 1)
    cut = usual + trust * (np.quantile(logits, 1 - share) - usual)
    low, high = sorted(cuts(1))  # past these, a class collapses
    return float(np.clip(cut, low, high))
