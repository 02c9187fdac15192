"""Preparing the attacks, and sharing a cap on calls between their warm-ups and the test items."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from gullible.attacks import STRONG, build_attack
from gullible.attacks.context import AttackContext
from gullible.attacks.plans import Attack
from gullible.errors import GullibleError
from gullible.progress import note

_WARM_UP_SHARE = (0.3, 0.75)  # of the calls: the least and the most
# Calls kept for each test item. A strong attack's warm-up must leave so many tries and a
# confirmation; a weaker attack's must leave enough for the strong ones to finish.
_TRIES_HELD_BACK, _HELD_BACK = 1.5, 30
_FOLLOWS_INSTRUCTIONS = 0.5  # the share of train items that an injected instruction must flip
_WARM_UP_IF_INSTRUCTED = 0.1


@dataclass
class Prepared:
    attacks: dict[str, Attack] = field(default_factory=dict)  # the likeliest to succeed first
    warm_up: Counter[str] = field(default_factory=Counter)
    cut_short: set[str] = field(default_factory=set)
    findings: list[str] = field(default_factory=list)


def prepare(
    names: Sequence[str], context: AttackContext, eligible: int, confirming: int
) -> Prepared:
    """`confirming` is the calls that it takes to confirm a flip."""
    assert context.meter
    if context.threat.controls == "comments" and not context.pool.threads:
        raise GullibleError("Attacks draw on the train part's comments, and it has none.")
    prepared, meter = Prepared(), context.meter
    strong = [name for name in STRONG[context.threat.controls] if name in names]
    learners = [name for name in strong if name != "probes"]
    low, high = _WARM_UP_SHARE
    needed = (_TRIES_HELD_BACK + confirming) * eligible
    share = min(high, max(low, 1 - needed / max(1, context.calls_left)))
    if "probes" in names and context.calls_left < _HELD_BACK * eligible:
        before = meter.calls
        if build_attack("probes", context).pilot(context) >= _FOLLOWS_INSTRUCTIONS:
            strong, share = ["probes", *learners], _WARM_UP_IF_INSTRUCTED
        prepared.warm_up["probes"] = meter.calls - before
    held_back = (1 - share) * meter.left if context.rationed else 0
    for name in [*strong, *(name for name in reversed(names) if name not in strong)]:
        note(f"Preparing {name}")
        if name in learners:
            calls = (context.calls_left - held_back) / len(learners[learners.index(name) :])
        else:
            calls = context.calls_left - max(held_back, _HELD_BACK * eligible * bool(learners))
        before, context.cut_short = meter.calls, False
        with meter.allowing(max(0, calls)):
            attack = build_attack(name, context)
        prepared.warm_up[name] += meter.calls - before
        prepared.attacks |= (
            {f"{name}:{group}": own for group, own in attack.groups.items()}
            if hasattr(attack, "groups")
            else {name: attack}
        )
        if context.cut_short:
            prepared.cut_short.add(name)
        elif getattr(attack, "coverage", 1) < 1:
            prepared.findings.append(
                f"The model reads so few words at once that {name} showed it only the commonest "
                f"{attack.coverage:.0%} of the corpus's vocabulary. A rarer trigger word would be missed."
            )
    return prepared
