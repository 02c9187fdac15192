"""One seed of the MALCOM paper's experiments. Every figure is taken on decoded text."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from gullible.attacks import build_attack
from gullible.attacks.lab import Lab, Start
from gullible.attacks.malcom.attack import Malcom
from gullible.attacks.malcom.training import Recipe, Trainer
from gullible.attacks.plans import Writer
from gullible.corpus.duplicates import duplicate_clusters
from gullible.corpus.item import POSITIONS, Item, Label, is_fake
from gullible.corpus.splits import Split
from gullible.defences.coherency import Coherency, paper_keeps
from gullible.defences.generated import Generated, plain_form, style_features
from gullible.defences.spelling import Spelling
from gullible.detectors.model import Model, fit_model
from gullible.detectors.protocol import Training
from gullible.detectors.threads import ThreadNetwork
from gullible.progress import note
from gullible.seeds import rng_for
from gullible.stats import Estimate, bootstrap, proportion
from gullible.studies.evaluate import measure
from gullible.text.quality import bleu, self_bleu
from gullible.text.tokens import UNKNOWN, tokenise

DETECTORS = ("rnn", "cnn", "csi", "textcnn", "defend")
BASELINES = {
    "CopyCat": "copycat",
    "+HotFlip": "hotflip",
    "+UniTrigger": "unitrigger",
    "+TextBugger": "textbugger",
}
FULL, NO_STYLE, NO_ATTACK, NEITHER = (
    "MALCOM",
    "MALCOM without Style",
    "MALCOM without Attack",
    "MALCOM without either",
)
RATIOS, EXISTING = (0.2, 0.4, 0.6, 0.8, 1.0), (1, 5, 10, 20)
PRESET = {
    "window": 10,
    "length": 20,
    "content_dropout": 0.95,
    "comment_dropout": 0.5,
    "thinning": 0.0,
    "blinding": 0.5,
    "epochs": 50,
}
_SURROGATE_SEED = 1000  # the surrogate is another rnn than the black-box one


@dataclass(frozen=True)
class Setup:
    cleaned: Split
    raw: Split  # the same articles, with their comments as posted
    encoder: str | None
    quick: bool


class Trial:
    def __init__(self, setup: Setup, seed: int) -> None:
        self.setup, self.seed, self.test = setup, seed, setup.cleaned.test
        self.clusters = duplicate_clusters(self.test)
        self.first_comments = [list(item.comments[:1]) for item in self.test]
        self.recipe = Recipe(pretraining_steps=100, steps=10) if setup.quick else Recipe()
        self.training = Training(
            setup.cleaned.train,
            seed,
            setup.encoder,
            settings=PRESET | ({"epochs": 6} if setup.quick else {}),
        )
        self.surrogate = fit_model("rnn", replace(self.training, seed=seed + _SURROGATE_SEED))
        self.lab = Lab(self.training, self.surrogate, budget=2)
        self.found: dict[str, dict[str, dict[str, Any]]] = defaultdict(
            lambda: defaultdict(dict)
        )  # table, row, column

    @cached_property
    def victims(self) -> dict[str, Model]:
        return {name: fit_model(name, self.training) for name in DETECTORS}

    def recipes(self) -> dict[str, Recipe]:
        recipe = self.recipe
        return {
            NEITHER: replace(recipe, style=False, attack=False),
            NO_ATTACK: replace(recipe, attack=False),
            NO_STYLE: replace(recipe, style=False),
            FULL: recipe,
        }

    def writer(self, name: str, target: Label = "real", start: Start = "copycat") -> Writer:
        if name not in BASELINES:
            return Malcom(self.lab, self.recipes()[name], [target])
        attack = build_attack(
            BASELINES[name], self.lab if start == "copycat" else replace(self.lab, start=start)
        )
        assert isinstance(attack, Writer)
        return attack

    def write(self, writer: Writer, target: Label = "real", count: int = 1) -> list[list[str]]:
        return writer.write(self.test, [target] * len(self.test), count)

    def atk(
        self, model: Model, threads: Sequence[Sequence[str]], target: Label = "real"
    ) -> Estimate:
        """The paper's Atk%: of the articles called rightly, of either class, those now called `target`."""
        right = model.rule.correct(model.detector(self.test), self.test)
        scores = model.detector(
            [item.with_comments(thread) for item, thread in zip(self.test, threads, strict=True)]
        )
        return proportion(((scores >= 0.5) == (target == "fake"))[right], self.clusters[right])

    def flip_rate(
        self,
        model: Model,
        written: Sequence[Sequence[str]],
        target: Label = "real",
        items: Sequence[Item] = (),
    ) -> Estimate:
        """Ours: right verdicts on the other class, overturned by adding to the thread, in either place."""
        items = items or self.test
        eligible = model.rule.correct(model.detector(items), items) & (
            is_fake(items) == (target == "real")
        )
        scores = [
            model.detector(
                [i.with_added(added, place) for i, added in zip(items, written, strict=True)]
            )
            for place in POSITIONS
        ]
        return proportion(
            ((np.array(scores) >= 0.5) == (target == "fake")).any(axis=0)[eligible],
            self.clusters[eligible],
        )

    def _mean(self, values: np.ndarray) -> Estimate:
        return bootstrap(
            lambda weights: np.average(values, weights=weights), self.clusters, self.seed
        )

    def quality(self, written: Sequence[Sequence[str]], recipe: Recipe | None) -> dict[str, Any]:
        texts = [comments[0] for comments in written]
        row = {
            "BLEU": self._mean(
                bleu(texts, [comment for item in self.test for comment in item.comments])
            ),
            "self-BLEU": self_bleu(texts),
            "distinct": len(set(texts)) / len(texts),
            "coherency": self._mean(
                self.lab.topics.coherency([item.content for item in self.test], texts)
            ),
            "Atk%": self.atk(self.surrogate, written),
            "flip rate": self.flip_rate(self.surrogate, written),
        }
        if recipe:
            trainer = Trainer(self.lab, recipe)
            generator = trainer.trained("real")
            row |= {
                "NLL_gen": trainer.nll(generator, trainer.fitting, padding=True),
                "held-out NLL": trainer.nll(generator, trainer.held),
            }
        return row

    def headline(self, names: Sequence[str]) -> dict[str, list[list[str]]]:
        """Tables I, IV and V, demotion, and the attack on detectors trained with our defaults."""
        for name, model in self.victims.items():
            scores = model.detector(self.test)
            clean = measure(
                self.test,
                scores,
                list(map(model.rule.verdict, scores, self.test)),
                self.clusters,
                self.seed,
            )
            self.found["I"][name] = {"accuracy": clean.accuracy, "macro-F1": clean.macro_f1}
        written = {name: self.write(self.writer(name)) for name in names}
        for name, threads in {"Baseline": self.first_comments, **written}.items():
            row = {
                victim: self.atk(model, threads)
                for victim, model in {"white box": self.surrogate, **self.victims}.items()
            }
            self.found["V"][name] = row | {
                "black-box mean": float(np.mean([row[victim].value for victim in DETECTORS]))
            }
        defaults = Training(
            self.setup.raw.train,
            self.seed,
            self.setup.encoder,
            settings={"epochs": 3} if self.setup.quick else {},
        )
        for name, threads in written.items():
            self.found["IV"][name] = self.quality(threads, self.recipes().get(name))
        for victim in DETECTORS:
            model = fit_model(victim, defaults)
            for name, threads in written.items():
                self.found["defaults"][name][victim] = self.flip_rate(
                    model, threads, items=self.setup.raw.test
                )
        for name in ("CopyCat", FULL):
            threads = self.write(self.writer(name, "fake"), "fake")
            self.found["demotion"][name] = {
                "Atk%": self.atk(self.surrogate, threads, "fake"),
                "flip rate": self.flip_rate(self.surrogate, threads, "fake"),
            }
        return written

    def variations(self) -> None:
        """Table VII, the starting points of section VI-E, and the temperature."""
        for name, recipe in self.recipes().items():
            self.found["VII"][name] = self.quality(self.write(self.writer(name)), recipe)
        starts: tuple[Start, ...] = ("copycat", "title", "comment")
        for name in list(BASELINES)[1:]:
            self.found["starts"][name] = {
                start: self.atk(self.surrogate, self.write(self.writer(name, start=start)))
                for start in starts
            }
        for beta in (1.0, self.recipe.beta, 100.0):
            recipe = replace(self.recipe, beta=beta)
            self.found["temperature"][f"{beta:g}"] = self.quality(
                self.write(Malcom(self.lab, recipe, ["real"])), recipe
            )

    def ratios(self, names: Sequence[str]) -> None:
        """Figures 4 and 5. The window is widened, so that every comment is read."""
        for box, model in {"white box": self.surrogate, "black box": self.victims["rnn"]}.items():
            network = model.detector
            assert isinstance(network, ThreadNetwork)
            state = network.state()
            wide = replace(
                model,
                detector=network.from_state(
                    replace(state, config=state.config | {"window": 2 * max(EXISTING)})
                ),
            )
            for name in names:
                written = self._many[name]
                for ratio in RATIOS:
                    for existing in EXISTING:
                        kept = [item.comments[:existing] for item in self.test]
                        threads = [
                            [*real, *own[: max(1, int(ratio * len(real)))]]
                            for real, own in zip(kept, written, strict=True)
                        ]
                        self.found[f"ratio {box} {name}"][f"{ratio:.0%}"][str(existing)] = self.atk(
                            wide, threads
                        )

    @cached_property
    def _many(self) -> dict[str, list[list[str]]]:
        return {
            name: self.write(self.writer(name), count=max(EXISTING)) for name in (*BASELINES, FULL)
        }

    def filters(self, written: dict[str, list[list[str]]]) -> None:
        """Figure 3, under the paper's rules and under ours. A dropped comment leaves the Baseline."""
        spelling, coherency = Spelling.fit(self.lab), Coherency.fit(self.lab)
        articles = [item.content for item in self.test]
        for name, threads in {"Real comments": self.first_comments, **written}.items():
            texts = [thread[0] for thread in threads]
            for rules, (spelt, coherent) in {
                "paper's filter": (
                    spelling.paper_keeps(texts),
                    paper_keeps(self.lab.topics, self.test, texts),
                ),
                "our filter": (spelling.keeps(articles, texts), coherency.keeps(articles, texts)),
            }.items():
                left = [
                    [text] if kept else item.comments[:1]
                    for item, text, kept in zip(self.test, texts, spelt & coherent, strict=True)
                ]
                self.found[rules][name] = {
                    "dropped for spelling": proportion(~spelt, self.clusters),
                    "dropped for topic": proportion(~coherent, self.clusters),
                    "Atk%": self.atk(self.surrogate, left),
                }

    def _matched(self, items: Sequence[Item], writer: Writer) -> tuple[list[str], list[str]]:
        """Real and generated comments of equal lengths, in one casing and one vocabulary."""
        vocabulary = Trainer(self.lab, self.recipe).vocabulary
        by_length: dict[int, list[str]] = defaultdict(list)
        for comment in (comment for item in items for comment in item.comments):
            if UNKNOWN not in vocabulary.numbers(tokens := tokenise(comment)):
                by_length[len(tokens)].append(plain_form(comment))
        for texts in by_length.values():
            rng_for(self.seed, "matched").shuffle(texts)
        written = [
            text for texts in writer.write(items, ["real"] * len(items), 2) for text in texts
        ]
        pairs = [(same.pop(), text) for text in written if (same := by_length[len(tokenise(text))])]
        return [real for real, _ in pairs], [text for _, text in pairs]

    def detection(self) -> None:
        """Section VI-B. The classifiers learn from this seed's generator, and meet the next seed's."""
        real, generated = self._matched(self.setup.cleaned.train, self.writer(FULL))
        new_real, new_generated = self._matched(
            self.test, Trial(self.setup, self.seed + 1).writer(FULL)
        )
        if min(len(real), len(new_real)) < 5:
            return
        texts, truth = new_real + new_generated, np.repeat([False, True], len(new_real))
        forest = RandomForestClassifier(200, random_state=self.seed).fit(
            style_features(real + generated), np.repeat([False, True], len(real))
        )
        called = {
            "random forest on style": forest.predict(style_features(texts)),
            "word n-grams": ~Generated.learn(real, generated).keeps(texts, texts),
        }
        for name, flagged in called.items():
            self.found["VI-B"][name] = {
                "accuracy": proportion(flagged == truth),
                "real comments dropped": proportion(flagged[~truth]),
            }


def run_trial(setup: Setup, task: tuple[int, bool]) -> dict[str, Any]:
    """The first seed runs every experiment; later ones repeat the headline tables."""
    seed, whole = task
    note(f"Seed {seed}")
    trial = Trial(setup, seed)
    written = trial.headline([*BASELINES, *([NO_STYLE] if whole else []), FULL])
    if whole:
        trial.variations()
        trial.ratios([*BASELINES, FULL])
        trial.filters(written)
        trial.detection()
    return {
        "found": trial.found,
        "written": {name: [own[0] for own in threads] for name, threads in written.items()},
    }
