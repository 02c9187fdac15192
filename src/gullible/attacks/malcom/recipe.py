"""Which of MALCOM's modules are trained, and how fast."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    style: bool = True
    attack: bool = True
    beta: float = 4.0  # the inverse temperature at the last step; it rises to it from 1
    pretraining_steps: int = 1000
    steps: int = 200
    # Each loss has an Adam of its own, so it is their rates that weigh them.
    attack_rate: float = 2.6e-3
    likelihood_rate: float = 1e-3
    realism_rate: float = 3e-4
    relevance_rate: float = 4e-4
