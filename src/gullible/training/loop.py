"""The one training loop: objectives in turn, early stopping, and resuming after a kill."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gullible.hardware import on_device, on_every_thread, seeded
from gullible.progress import track
from gullible.seeds import rng_for, stable_hash
from gullible.storage.cache import read_entry
from gullible.storage.files import remove
from gullible.storage.folders import State, write_state

_GRADIENT_NORM = 5.0
_POOL = 32  # batches that are sorted by length together


@dataclass(frozen=True)
class Objective:
    """A loss, given the rows of a batch and the step, with an Adam optimiser of its own."""

    loss: Callable[[np.ndarray, int], Tensor]
    parameters: Iterable[nn.Parameter]
    rate: float


@dataclass(frozen=True)
class Schedule:
    rows: int
    batch: int
    steps: int
    check_every: int
    patience: int | None = None  # checks without a gain before stopping
    decay: Callable[[int], float] = lambda step: 1.0
    lengths: np.ndarray | None = None  # of the rows: batches then need next to no padding
    every_thread: bool = False  # for a large model; its weights then depend on the threads

    def batches(self, seed: int, epoch: int) -> np.ndarray:
        """[batches, rows]. The few rows that fill no batch wait for another epoch."""
        rng, count = rng_for(seed, epoch), max(1, self.rows // self.batch)
        order = rng.permutation(self.rows)[: count * self.batch]
        if self.lengths is None:
            return order.reshape(count, -1)
        pools = np.arange(len(order)) // (_POOL * self.batch)
        return rng.permutation(order[np.lexsort((self.lengths[order], pools))].reshape(count, -1))


def weights_of(module: nn.Module) -> dict[str, np.ndarray]:
    return {
        name: value.detach().cpu().numpy().copy() for name, value in module.state_dict().items()
    }


def load_weights(module: nn.Module, arrays: dict[str, np.ndarray]) -> None:
    module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})


def restored[Module: nn.Module](build: Callable[[dict[str, Any]], Module], state: State) -> Module:
    """A frozen module, from the config and weights that were stored."""
    with seeded(0):
        module = build(state.config)
    load_weights(module, state.arrays)
    return module.eval().requires_grad_(False)


def _optimiser_state(optimiser: torch.optim.Adam) -> State:
    slots = optimiser.state_dict()["state"]
    return State(
        "adam",
        arrays={
            f"{n} {name}": value.cpu().numpy() for n in slots for name, value in slots[n].items()
        },
    )


def _restore(optimiser: torch.optim.Adam, state: State) -> None:
    saved = optimiser.state_dict()
    for key, array in state.arrays.items():
        number, name = key.split()
        saved["state"].setdefault(int(number), {})[name] = torch.tensor(array)
    optimiser.load_state_dict(saved)


@on_device()
def optimise(
    module: nn.Module,
    objectives: Sequence[Objective],
    schedule: Schedule,
    validate: Callable[[int, float], float],
    seed: int,
    what: str,
    checkpoint: Path | None = None,
) -> None:
    """Train, and leave the module frozen at the check where `validate(step, loss)` was lowest.

    Each step's batch and noise come from the seed and the step alone, so a run that resumes
    from `checkpoint` ends with the weights of an unbroken one.
    """
    module.requires_grad_(True)
    optimisers = [torch.optim.Adam(o.parameters, o.rate, fused=True) for o in objectives]
    done, lowest, waited, best = 0, float(np.finfo(np.float32).max), 0, weights_of(module)
    if checkpoint and (saved := read_entry(checkpoint)):
        done, lowest, waited = saved.config["progress"]
        best = saved.parts["best"].arrays
        load_weights(module, saved.arrays)
        for number, optimiser in enumerate(optimisers):
            _restore(optimiser, saved.parts[str(number)])

    per_epoch, losses = max(1, schedule.rows // schedule.batch), []
    threads = on_every_thread if schedule.every_thread else nullcontext
    for step in track(range(done, schedule.steps), what):
        epoch, turn = divmod(step, per_epoch)
        if turn == 0 or step == done:
            batches = schedule.batches(seed, epoch)
        module.train()
        with seeded(stable_hash(seed, step)), threads():
            for objective, optimiser in zip(objectives, optimisers, strict=True):
                module.zero_grad()
                loss = objective.loss(batches[turn], step)
                loss.backward()
                nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], _GRADIENT_NORM)
                optimiser.param_groups[0]["lr"] = objective.rate * schedule.decay(step)
                optimiser.step()
                losses.append(loss.item())
        if (step + 1) % schedule.check_every and step + 1 < schedule.steps:
            continue
        module.eval()
        with torch.no_grad(), seeded(seed), threads():
            measured, losses = validate(step + 1, float(np.mean(losses))), []
        lowest, waited, best = (
            (measured, 0, weights_of(module)) if measured < lowest else (lowest, waited + 1, best)
        )
        if waited == schedule.patience or step + 1 == schedule.steps:
            break
        if checkpoint:
            parts = {str(n): _optimiser_state(o) for n, o in enumerate(optimisers)} | {
                "best": State("best", arrays=best)
            }
            write_state(
                checkpoint,
                State(
                    "checkpoint",
                    {"progress": [step + 1, lowest, waited]},
                    weights_of(module),
                    parts,
                ),
            )
    load_weights(module, best)
    module.eval().requires_grad_(False).zero_grad()
    if checkpoint:
        remove(checkpoint)
