"""Fine-tuning a classifier through the one training loop.

The work is kept to what the loss depends on: batches hold items of one length, frozen layers get
no gradient, and the last layer's feed-forward part runs on the token that the head reads.
"""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from gullible.corpus.item import is_fake
from gullible.detectors.adapters.forward import Forward, Inputs, _first_token, _hooked
from gullible.detectors.adapters.huggingface import Classifier
from gullible.detectors.fine_tuned.settings import FineTuning
from gullible.detectors.protocol import Training
from gullible.errors import GullibleError
from gullible.hardware import mixed_precision
from gullible.training.loop import Objective, Schedule, optimise

# Few steps are what makes fine-tuning on a small corpus unstable (Mosbach et al. 2021).
_LEAST_STEPS, _EPOCHS = 500, (2, 10)
_RATE_BY_WIDTH = 5e-5 * 768  # Adam's best rate falls as 1 / width; BERT-base takes 5e-5
_WARM_UP = 0.1  # of the steps; the rate then falls linearly to 0
_MOST_UNCHECKED = 1000  # steps


class _TrainingForward(Forward):
    def __init__(self, model: Any, tokenizer: Any) -> None:
        super().__init__(model, tokenizer)
        self.tail = self._tail  # the shortcuts are tried now, before dropout and mixed precision

    def loss(self, inputs: Sequence[Inputs], labels: np.ndarray) -> Tensor:
        def losses(rows: list[int]) -> Tensor:
            logits = self._run([inputs[row] for row in rows], self._side)
            return cross_entropy(logits, torch.from_numpy(labels[rows]), reduction="none")

        with _hooked(self.tail, _first_token), mixed_precision():
            return torch.cat([losses(rows) for rows in self._batches(inputs)]).mean()


def _lower_modules(model: Any, frozen: int | None) -> Iterator[nn.Module]:
    """The embeddings and the lowest layers: by default a third of them. None, if layers are shared."""
    depth = getattr(model.config, "num_hidden_layers", 0)
    modules = list(model.base_model.modules())
    stack: Any = next((m for m in modules if isinstance(m, nn.ModuleList) and len(m) == depth), [])
    count = len(stack) // 3 if frozen is None else frozen
    if count >= max(1, len(stack)):
        raise GullibleError(
            f"In --fine-tune, frozen is at most {max(0, len(stack) - 1)} for this model."
        )
    if count:
        yield from (m for m in modules[: modules.index(stack[count])] if not any(m.children()))
        yield from stack[:count]


def _schedule(lengths: np.ndarray, settings: FineTuning) -> Schedule:
    per_epoch = max(1, len(lengths) // settings.batch)
    epochs = settings.epochs or np.clip(math.ceil(_LEAST_STEPS / per_epoch), *_EPOCHS)
    steps = math.ceil(epochs * per_epoch)
    warm_up = math.ceil(_WARM_UP * steps)
    return Schedule(
        len(lengths),
        settings.batch,
        steps,
        check_every=min(per_epoch, _MOST_UNCHECKED),
        patience=4,
        decay=lambda step: min((step + 1) / warm_up, (steps - step) / (steps - warm_up + 1)),
        lengths=lengths,
        every_thread=True,
    )


def fine_tune(
    classifier: Classifier, training: Training, settings: FineTuning, checkpoint: Path | None
) -> None:
    """The weights are left at the check with the best Brier score on the validation items."""
    model, forward = classifier.model, _TrainingForward(classifier.model, classifier.tokenizer)
    items, held = [*training.parts.train, *training.planted], training.parts.test or training.items
    inputs = [dict(classifier.encode(item)) for item in items]
    labels = is_fake(items).astype(np.int64)
    lower = list(_lower_modules(model, settings.frozen))
    for module in lower:
        module.requires_grad_(False)
    tuned = nn.ParameterList(p for p in model.parameters() if p.requires_grad)

    def loss(rows: np.ndarray, step: int) -> Tensor:
        if not model.training:
            model.train()
            for module in lower:
                module.eval()
        found = forward.loss([inputs[row] for row in rows], labels[rows])
        if not found.isfinite():
            raise GullibleError("The fine-tuning diverged. Give a lower rate in --fine-tune.")
        return found

    def validate(step: int, training_loss: float) -> float:
        model.eval()
        if training.watch:
            training.watch(step, training_loss, classifier)
        return float(np.square(classifier(held) - is_fake(held)).mean())

    rate = settings.rate or _RATE_BY_WIDTH / model.config.get_text_config().hidden_size
    optimise(
        tuned,
        [Objective(loss, tuned.parameters(), rate)],
        _schedule(np.array([len(one["input_ids"]) for one in inputs]), settings),
        validate,
        training.seed,
        "Fine-tuning",
        checkpoint,
    )
    model.eval()
