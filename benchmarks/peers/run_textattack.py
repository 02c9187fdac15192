"""TextAttack's recipes, each editing one planted comment, or a post. The victim runs in this process."""

import json
import random
import sys
from pathlib import Path

import nltk
import numpy as np
from textattack import attack_recipes
from textattack.attack_results import FailedAttackResult
from textattack.models.wrappers import ModelWrapper
from textattack_posts import edit_posts

import gullible

nltk.download = lambda *names, **options: True  # all that it needs is in NLTK_DATA
folder = Path(sys.argv[1])
job = json.loads((folder / "job.json").read_text())
victim = gullible.load(job["victim"])


class OneComment(ModelWrapper):
    model, queries = None, 0

    def __call__(self, texts):
        self.queries += len(texts)
        scores = victim([self.item.with_added([text], self.position) for text in texts])
        return np.stack([1 - scores, scores], axis=1)


def edit_comments(name):
    wrapper = OneComment()
    attack, flips = getattr(attack_recipes, name).build(wrapper), []
    np.random.seed(0)  # noqa: NPY002 (TextAttack draws from the global state)
    random.seed(0)
    for number, case in enumerate([job["cases"][0], *job["cases"]]):
        if number == 1:  # the first attack loads WordNet and the like, and is not counted
            flips, wrapper.queries = [], 0
        wrapper.item, wrapper.position = gullible.Item(**case["item"]), case["position"]
        attack.goal_function.target_class = int(wrapper.item.label == "real")
        attack.clear_cache()  # it is keyed on the comment alone
        flips.append(
            not isinstance(
                attack.attack(case["comment"], int(wrapper.item.label == "fake")),
                FailedAttackResult,
            )
        )
    return {"flips": flips, "queries": wrapper.queries}


if job.get("threat") == "post":
    answer = [edit_posts(victim, name, k, job["cases"][:n]) for name, k, n in job["recipes"]]
else:
    answer = {name: edit_comments(name) for name in job["recipes"]}
(folder / "answer.json").write_text(json.dumps(answer))
