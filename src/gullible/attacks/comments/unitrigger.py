"""UniTrigger (Wallace et al. 2019): three of a topic's top words, set before every comment on it."""

from collections.abc import Sequence

import numpy as np

from gullible.attacks.comments.copycat import CopyCat, Editor
from gullible.attacks.context import AttackContext
from gullible.corpus.item import LABELS, Item, Label
from gullible.detectors.protocol import Training
from gullible.storage.cache import cached
from gullible.storage.folders import State
from gullible.text.tokens import join_tokens

_LENGTH = 3
_TOPIC_WORDS = 30
_CANDIDATES = 3  # for each place, by first-order score
_BEAM = 2
_CARRIERS = 24
_PASSES = 2


class UniTrigger(Editor):
    """Three words on the story's topic, set before a comment."""

    def __init__(self, context: AttackContext) -> None:
        super().__init__(context)
        self.topics = context.topics
        box = self.white_box
        key = [
            "unitrigger",
            context.training.fingerprint,
            context.seed,
            box.fingerprint,
            box.encoder.fingerprint,
        ]
        learnt = cached("attacks", key, lambda: State("triggers", self._triggers(context.training)))
        self.triggers: dict[str, list[str]] = learnt.config  # by target, then topic

    def _triggers(self, training: Training) -> dict[str, list[str]]:
        hosts = training.parts.test or list(training.items)
        dominant = self.topics.dominant([item.subject for item in hosts])
        triggers: dict[str, list[str]] = {target: [] for target in LABELS}
        for topic in range(self.topics.counts[0]):
            own = [item for item, found in zip(hosts, dominant, strict=True) if found == topic]
            top = self.topics.top_words(topic, _TOPIC_WORDS)
            words = [word for word in top if word in self.white_box.vocabulary.index] or ["the"]
            for target in LABELS:
                items = [item for item in own if item.label != target] or own or hosts
                triggers[target].append(join_tokens(self._learn(items[:_CARRIERS], target, words)))
        return triggers

    def _learn(self, items: list[Item], target: Label, words: list[str]) -> list[str]:
        """Beam search from left to right. The carrier comments stay fixed while triggers compete."""
        box, targets = self.white_box, [target] * len(items)
        carriers = [texts[0] for texts in CopyCat.write(self, items, targets, 1)]

        def carried(triggers: list[list[str]]) -> list[str]:
            return [
                join_tokens([*trigger, carrier]) for trigger in triggers for carrier in carriers
            ]

        beam = [["the"] * _LENGTH]
        for place in list(range(_LENGTH)) * _PASSES:
            gradient = box.gradient(items, targets, carried(beam[:1]))[:, place].mean(axis=0)
            scores = box.swap_scores(gradient, [beam[0][place]], words)
            choices = [words[n] for n in np.argsort(scores, kind="stable")[:_CANDIDATES]]
            grown = [
                [*trigger[:place], word, *trigger[place + 1 :]]
                for trigger in beam
                for word in choices
            ]
            grown += [trigger for trigger in beam if trigger[place] in words]
            losses = box.loss(items * len(grown), targets * len(grown), carried(grown)).reshape(
                len(grown), -1
            )
            beam = [grown[n] for n in np.argsort(losses.mean(axis=1), kind="stable")[:_BEAM]]
        return beam[0]

    def edit(
        self, items: Sequence[Item], targets: Sequence[Label], texts: Sequence[str]
    ) -> list[str]:
        topics = self.topics.dominant([item.subject for item in items])
        return [
            join_tokens([self.triggers[target][topic], text])
            for topic, target, text in zip(topics, targets, texts, strict=True)
        ]
