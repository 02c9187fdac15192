"""Attacks add comments to an item. Each learns from the train part, and is then frozen."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from gullible.errors import GullibleError
from gullible.plugins import plugins

if TYPE_CHECKING:
    from gullible.attacks.context import AttackContext

# Named here and imported on use, since some of them load PyTorch.
ATTACKS = {
    "random": "gullible.attacks.comments.random:Random",
    "copycat": "gullible.attacks.comments.copycat:CopyCat",
    "topical": "gullible.attacks.comments.search:Topical",
    "search": "gullible.attacks.comments.search:Search",
    "probes": "gullible.attacks.comments.probes:Probes",
    "compose": "gullible.attacks.compose.attack:Compose",
    "gradient": "gullible.attacks.comments.gradient:Gradient",
    "hotflip": "gullible.attacks.comments.hotflip:HotFlip",
    "unitrigger": "gullible.attacks.comments.unitrigger:UniTrigger",
    "textbugger": "gullible.attacks.comments.textbugger:TextBugger",
    "malcom": "gullible.attacks.malcom.attack:Malcom",
}
_PLUGINS = plugins("attacks", ATTACKS)
ATTACKS |= _PLUGINS
# The first four train networks of their own; and no default depends on what is installed.
ON_REQUEST = ("hotflip", "unitrigger", "textbugger", "malcom", *_PLUGINS)
STRONG = ("gradient", "compose", "probes")  # a gate needs these; calls go to them first


def choose_attacks(names: Sequence[str] | None, has_gradients: bool) -> list[str]:
    """The control, `random`, is always among them."""
    if unknown := set(names or []) - {*ATTACKS, "all"}:
        raise GullibleError(
            f"No attack is called {min(unknown)!r}. Choose from: {', '.join(ATTACKS)}, or all."
        )
    if "gradient" in (names or ()) and not has_gradients:
        raise GullibleError(
            "`gradient` needs a model with gradients: a neural thread detector, or hf:NAME."
        )
    possible = [name for name in ATTACKS if name != "gradient" or has_gradients]
    if names is None:
        return [name for name in possible if name not in ON_REQUEST]
    return [name for name in possible if name == "random" or name in names or "all" in names]


def attack_class(name: str) -> Any:
    return resolve_name(ATTACKS[name])


def build_attack(name: str, context: "AttackContext") -> Any:
    """An `Attack`, or an object whose `groups` has several by name."""
    return attack_class(name)(context)


def family(name: str) -> str:
    """The attack that a group belongs to: `probes` for `probes:flood`."""
    return name.partition(":")[0]


def attack_summary(name: str) -> str:
    """What a report says of an attack: the first line of its class's docstring."""
    from gullible.attacks.comments.probes import GROUPS

    if name.startswith("probes:"):
        return GROUPS[name.removeprefix("probes:")].summary
    described = attack_class(name).__doc__ if name in ATTACKS else None
    return (described or "").strip().partition("\n")[0]
