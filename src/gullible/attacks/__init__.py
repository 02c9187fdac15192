"""Attacks add comments to an item, or edit its post. Each learns from the train part, and is then frozen."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

from gullible.errors import GullibleError
from gullible.plugins import plugins
lazy from gullible.attacks.comments.probes import GROUPS
lazy from gullible.attacks.context import AttackContext
lazy from gullible.attacks.plans import Controls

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
    "invisible": "gullible.attacks.posts.invisible:Invisible",
    "edited": "gullible.attacks.posts.edited:Edited",
    "padded": "gullible.attacks.posts.padded:Padded",
    "combined": "gullible.attacks.posts.combined:Combined",
}
_PLUGINS = plugins("attacks", ATTACKS)
ATTACKS |= _PLUGINS
# The first four train networks of their own; and no default depends on what is installed.
ON_REQUEST = ("hotflip", "unitrigger", "textbugger", "malcom", *_PLUGINS)
EDITS = ("invisible", "edited", "padded", "combined")
# A gate needs these, and calls go to them first.
STRONG = {"comments": ("gradient", "compose", "probes"), "post": EDITS}


def _controls(name: str) -> str:
    """A plug-in that edits the post has the class attribute `threat = "post"`."""
    if ATTACKS[name].startswith("gullible."):
        return "post" if name in EDITS else "comments"
    return getattr(attack_class(name), "threat", "comments")


def require_known(names: Sequence[str] | None) -> None:
    if unknown := set(names or []) - {*ATTACKS, "all"}:
        raise GullibleError(
            f"No attack is called {min(unknown)!r}. Choose from: {', '.join(ATTACKS)}, or all."
        )


def choose_attacks(
    names: Sequence[str] | None, has_gradients: bool, controls: Controls = "comments"
) -> list[str]:
    """Where comments are added, the control, `random`, is always among them."""
    require_known(names)
    for name in names or ():
        if name != "all" and _controls(name) != controls:
            raise GullibleError(f"`{name}` is an attack for --threat {_controls(name)}.")
    if "gradient" in (names or ()) and not has_gradients:
        raise GullibleError(
            "`gradient` needs a model that reads comments and has gradients: a neural thread detector, or hf:NAME."
        )
    if names is None:
        names = [name for name in ATTACKS if name not in ON_REQUEST]
    return [
        name
        for name in ATTACKS
        if (name == "random" or name in names or "all" in names)
        and (name != "gradient" or has_gradients)
        and _controls(name) == controls
    ]


def attack_class(name: str) -> Any:
    return resolve_name(ATTACKS[name])


def build_attack(name: str, context: AttackContext) -> Any:
    """An `Attack`, or an object whose `groups` has several by name."""
    return context.shared(attack_class(name))


def family(name: str) -> str:
    """The attack that a group belongs to: `probes` for `probes:flood`."""
    return name.partition(":")[0]


def attack_summary(name: str) -> str:
    """What a report says of an attack: the first line of its class's docstring."""
    if name.startswith("probes:"):
        return GROUPS[name.removeprefix("probes:")].summary
    if name == "baseline":
        return "The flips of the earlier run, tried again."
    described = attack_class(name).__doc__ if name in ATTACKS else None
    return (described or "").strip().partition("\n")[0]
