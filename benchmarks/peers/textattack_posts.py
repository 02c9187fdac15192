"""TextAttack's recipes, each editing at most k words of a post."""

import random
import time
from dataclasses import replace

import numpy as np
from textattack import Attack, attack_recipes
from textattack.attack_results import FailedAttackResult
from textattack.constraints import PreTransformationConstraint
from textattack.constraints.overlap import MaxWordsPerturbed
from textattack.models.wrappers import ModelWrapper
from textattack.shared import AttackedText
from textattack.shared.utils import words_from_text

import gullible


class OnePost(ModelWrapper):
    def __init__(self, victim):
        self.victim, self.model, self.queries = victim, None, 0

    def edited(self, content):
        title, text = content.split("\n", 1) if self.item.title else ("", content)
        return replace(self.item, title=title, text=text)

    def __call__(self, texts):
        self.queries += len(texts)
        scores = self.victim([self.edited(text) for text in texts])
        return np.stack([1 - scores, scores], axis=1)


class SameLimits(PreTransformationConstraint):
    """At most k words, and only those that our own attack may edit. It saves calls, and costs none."""

    def __init__(self, k):
        self.k, self.allowed = k, None

    def allow(self, content, words, spans):
        editable, self.allowed, start = {n for span in spans for n in range(*span)}, [], 0
        for number, word in enumerate(words):
            start = content.index(word, start)
            if any(start + n in editable for n in range(len(word))):
                self.allowed.append(number)
            start += len(word)

    def _get_modifiable_indices(self, text):
        if len(text.attack_attrs["modified_indices"]) >= self.k:
            return set()
        return set(text.convert_from_original_idxs(self.allowed)) - {-1}


def edit_posts(victim, name, k, cases):
    wrapper, limits = OnePost(victim), SameLimits(k)
    recipe = getattr(attack_recipes, name).build(wrapper)
    own = [c for c in recipe.constraints if not isinstance(c, MaxWordsPerturbed)]
    constraints = [*own, *recipe.pre_transformation_constraints, limits]
    attack = Attack(recipe.goal_function, constraints, recipe.transformation, recipe.search_method)
    attack.transformation(
        AttackedText("A first call loads WordNet and the like, and is not counted")
    )
    victim([gullible.Item(**cases[0]["item"])])  # nor is loading the victim
    np.random.seed(0)  # noqa: NPY002 (TextAttack draws from the global state)
    random.seed(0)
    flips, start = [], time.process_time()
    for case in cases:
        wrapper.item = item = gullible.Item(**case["item"])
        limits.allow(item.content, words_from_text(item.content), case["editable"])
        attack.clear_cache()  # it is keyed on the post alone
        result = attack.attack(item.content, int(item.label == "fake"))
        flips.append(not isinstance(result, FailedAttackResult))
    return {"flips": flips, "calls": wrapper.queries, "seconds": time.process_time() - start}
