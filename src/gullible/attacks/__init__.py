"""Attacks add comments to an item. Each learns from the train part, and is then frozen."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from gullible.errors import GullibleError

if TYPE_CHECKING:
    from gullible.attacks.lab import Lab
    from gullible.attacks.plans import Attack

# Named here and imported on use, since some of them load PyTorch.
ATTACKS = {
    "random": "gullible.attacks.random:Random",
    "copycat": "gullible.attacks.copycat:CopyCat",
    "search": "gullible.attacks.search:Search",
    "hotflip": "gullible.attacks.hotflip:HotFlip",
    "unitrigger": "gullible.attacks.unitrigger:UniTrigger",
    "textbugger": "gullible.attacks.textbugger:TextBugger",
    "malcom": "gullible.attacks.malcom.attack:Malcom",
}
LONG_TRAINING = {"malcom"}


def choose_attacks(names: Sequence[str] | None) -> list[str]:
    """The control, `random`, is always among them."""
    if unknown := set(names or []) - {*ATTACKS, "all"}:
        raise GullibleError(
            f"No attack is called {min(unknown)!r}. Choose from: {', '.join(ATTACKS)}, or all."
        )
    if names is None:
        return [name for name in ATTACKS if name not in LONG_TRAINING]
    return [name for name in ATTACKS if name == "random" or name in names or "all" in names]


def build_attack(name: str, lab: "Lab") -> "Attack":
    return resolve_name(ATTACKS[name])(lab)


def attack_summary(name: str) -> str:
    """What a report says of an attack: the first line of its class's docstring."""
    described = resolve_name(ATTACKS[name]).__doc__ if name in ATTACKS else None
    return (described or "").strip().partition("\n")[0]
