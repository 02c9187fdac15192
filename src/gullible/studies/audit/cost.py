"""The most calls of the model that an audit can cost, worked out without making one."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from gullible.attacks import attack_class
from gullible.attacks.comments.probes import GROUPS
from gullible.attacks.comments.replay import Replay
from gullible.attacks.context import AttackContext, hides_comments
from gullible.attacks.plans import Attack, Writer
from gullible.corpus.item import Item, kind_of
from gullible.detectors.model import Model
from gullible.detectors.protocol import Defence, layers
from gullible.detectors.rule import POST_COUNTS
from gullible.studies.audit.causes import LENGTHS, WINDOW_CALLS
from gullible.studies.audit.checks import WIRING_CALLS
from gullible.studies.audit.clean import REPEATED
from gullible.studies.audit.settings import DEFAULT_BUDGET, Settings

_CALLS_AN_ITEM = 10  # under a cap, an item is not worth its clean score with fewer


@dataclass(frozen=True)
class Cost:
    """Upper bounds for a model that repeats its scores and raises no error; `max_calls` holds for any."""

    model: str
    items: int
    checks: int  # the clean scores, and the checks on the model
    warm_up: dict[str, int]
    attacking: dict[str, int]
    max_calls: int | None
    calls: int

    @property
    def binds(self) -> bool:
        """Whether the cap is below what the run could use, so that calls must be rationed."""
        attacking = sum(self.attacking.values())
        return attacking > 0 and self.calls < self.checks + sum(self.warm_up.values()) + attacking


def _calls_a_score(model: Model | None) -> int:
    inside = layers(model.detector) if model else []
    return math.prod(layer.most_calls for layer in inside if isinstance(layer, Defence))


def affordable_items(settings: Settings, model: Model | None) -> int | None:
    """The most test items to take: `limit`, or as many as the cap leaves calls to attack."""
    if settings.limit or not settings.max_calls:
        return settings.limit
    return max(1, settings.max_calls // (_CALLS_AN_ITEM - 1 + _calls_a_score(model)))


def budget_for(settings: Settings, attack: object) -> int:
    needed = attack.queries_needed if isinstance(attack, Replay) else 0
    return settings.budget or max(DEFAULT_BUDGET, needed)


def most_calls(
    context: AttackContext, items: Sequence[Item], settings: Settings, replays: Mapping[str, Attack]
) -> Cost:
    scale, ks, budget = _calls_a_score(context.victim), len(settings.k), context.budget
    # In each position a flip is confirmed by two calls, and so may an unsure verdict be before it.
    confirming = 2 * len(context.threat.positions) * (2 if settings.unsure_margin else 1)
    tries = {name: [ks * budget_for(settings, replay)] for name, replay in replays.items()}
    warm_ups: dict[Callable[[AttackContext], int], str] = {}
    for name in settings.attacks:
        cls = attack_class(name)
        if name == "probes":
            tries[name] = [2 * (group.size + ks) for group in GROUPS.values()]
        else:
            tries[name] = [ks * (2 if issubclass(cls, Writer) else budget)]
        if hasattr(cls, "warm_up_calls"):
            warm_ups.setdefault(cls.warm_up_calls, name)  # two attacks may share one
    warm_up = {name: scale * calls(context) for calls, name in warm_ups.items()}
    # Behind a stack the model sees only the post, whose score is remembered.
    is_free = settings.threat == "comments" and hides_comments(context.victim)
    attacking = {
        name: 0 if is_free else scale * len(items) * sum(each + confirming for each in own)
        for name, own in tries.items()
    }
    clean = 5 + len(LENGTHS) + len(POST_COUNTS) * (kind_of(items) == "account")
    checks = scale * (clean * len(items) + REPEATED + WIRING_CALLS + WINDOW_CALLS) + 2 * len(
        context.victim.probes or ()
    )
    total = checks + sum(warm_up.values()) + sum(attacking.values())
    cap = settings.max_calls
    return Cost(
        context.victim.name, len(items), checks, warm_up, attacking, cap, min(total, cap or total)
    )
