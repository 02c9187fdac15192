"""Training every detector with every seed on every split, and pooling what each says."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from gullible.corpus.duplicates import duplicate_clusters
from gullible.corpus.folds import Split
from gullible.corpus.item import is_fake
from gullible.detectors.model import Model
from gullible.detectors.scoring import score_each
from gullible.stats import Estimate, proportion
from gullible.studies.data_summary import DataSummary
from gullible.studies.evaluate import Scores, measure, right_by_posts
from gullible.studies.results.measures import Measures, Runs, share_over_seeds
from gullible.studies.results.paired import Difference, against_best

TrialResult = dict[str, Any]  # of one trial, as JSON


class Attacked(NamedTuple):
    stands: dict[str, bool]  # by item id: whether it is right, and stays so
    errors: dict[str, str]
    refusal: str | None = None  # why the model could not be audited


class Trial(NamedTuple):
    name: str
    seed: int
    split: int


@dataclass(frozen=True)
class DetectorResult:
    name: str
    measures: Measures
    accuracy_under_attack: Estimate | None
    against_best: dict[str, Difference]  # by measure; empty for the best
    not_attacked: str | None = None  # why not, where that was asked for


@dataclass(frozen=True)
class Evaluation:
    """The fields down to `by_posts` are of the detector with the best macro-F1, at the first seed."""

    model: str
    threshold: float
    data: DataSummary
    scores: Scores
    by_posts: dict[int, Estimate]  # for accounts: accuracy on the first so many posts
    errors: dict[str, str]  # by item id
    detectors: dict[str, DetectorResult]
    seeds: list[int]
    under_attack: int | None  # k
    attacked_items: int


@dataclass(frozen=True)
class Experiment:
    detectors: Mapping[str, Callable[[Split, int], Model]]  # by name: from a split and a seed
    splits: Sequence[Split]  # several, as in cross-validation, are pooled
    seeds: Sequence[int]
    # Its last argument is the ids of the test items that the model has right.
    attack: Callable[[Model, Split, Collection[str]], Attacked] | None = None

    @property
    def trials(self) -> dict[str, Trial]:
        trials = (
            Trial(name, seed, number)
            for name in self.detectors
            for seed in self.seeds
            for number, split in enumerate(self.splits)
            if split.test
        )
        return {str(trial): trial for trial in trials}

    def summarise(
        self, outcomes: Mapping[str, TrialResult], about: DataSummary, k: int | None
    ) -> Evaluation:
        items, seed = [item for split in self.splits for item in split.test], self.seeds[0]
        truth, clusters = is_fake(items), duplicate_clusters(items)
        grouped: dict[str, dict[int, list[TrialResult]]] = {name: {} for name in self.detectors}
        for key, trial in self.trials.items():
            grouped[trial.name].setdefault(trial.seed, []).append(outcomes[key])

        def pooled(name: str, field: str, kind: type) -> np.ndarray:
            """[seeds, items]."""
            rows = [[x for part in own for x in part[field]] for own in grouped[name].values()]
            return np.array(rows, kind)

        runs = {
            name: Runs(truth, pooled(name, "scores", float), pooled(name, "verdicts", str))
            for name in grouped
        }
        measures = {name: Measures.of(own, clusters, seed) for name, own in runs.items()}
        best = max(measures, key=lambda name: measures[name].macro_f1.value)
        differences = against_best(runs, best, clusters, seed)
        results, attacked = {}, 0
        for name, own in measures.items():
            refusals = (part["refusal"] for parts in grouped[name].values() for part in parts)
            refusal = next(filter(None, refusals), None)
            results[name] = DetectorResult(name, own, None, differences.get(name, {}), refusal)
            if self.attack and not refusal:
                stands = pooled(name, "stands", float)
                rows = ~np.isnan(stands).any(axis=0)
                share = share_over_seeds(stands[:, rows] > 0, clusters[rows], seed)
                results[name] = replace(results[name], accuracy_under_attack=share)
                attacked = int(rows.sum())
        first = grouped[best][seed]
        curves = [part["by_posts"] for part in first]
        return Evaluation(
            best,
            first[0]["threshold"],
            about,
            measure(items, runs[best].scores[0], runs[best].verdicts[0].tolist(), clusters, seed),
            {
                int(n): proportion(np.concatenate([curve[n] for curve in curves]), clusters)
                for n in curves[0]
                if all(n in curve for curve in curves)
            },
            {
                item: f"{trial.name}: {message}" if len(grouped) > 1 else message
                for key, trial in self.trials.items()
                for item, message in outcomes[key]["errors"].items()
            },
            results,
            list(self.seeds),
            k,
            attacked,
        )


def run_trial(experiment: Experiment, trial: Trial) -> TrialResult:
    split = experiment.splits[trial.split]
    model, items = experiment.detectors[trial.name](split, trial.seed), split.test
    scores, failed = score_each(model.detector, items)
    right = {item.id for item in compress(items, model.rule.correct(scores, items))}
    attack = experiment.attack
    stands, errors, refusal = attack(model, split, right) if attack else Attacked({}, {})
    return {
        "scores": np.nan_to_num(scores, nan=0.5),
        "verdicts": model.rule.verdicts(scores, items),
        "threshold": model.rule.threshold,
        "by_posts": {str(n): right for n, right in right_by_posts(model, items).items()},
        "stands": [stands.get(item.id) for item in items],  # None where it was not attacked
        "refusal": refusal,
        "errors": errors | {items[row].id: message for row, message in failed.items()},
    }
