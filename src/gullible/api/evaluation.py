"""Measuring a model, and comparing detectors."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

from gullible.api.options.model import ModelOptions
from gullible.api.options.public import public
from gullible.api.reading import read_data, read_test
from gullible.api.results import Place, Report, as_path, publish
from gullible.api.sources.detectors import (
    Detectors,
    Trainable,
    choose_detectors,
    pretrained_folders,
)
from gullible.api.sources.inputs import inputs
from gullible.api.sources.models import ModelSource, open_model, with_rule
from gullible.corpus.folds import Split, cross_validation, sample
from gullible.corpus.item import Corpus, items_fingerprint
from gullible.corpus.options import ReadOptions
from gullible.corpus.read import Data
from gullible.corpus.splits import SplitBy, leave_events_out, split_corpus
from gullible.detectors import pretrained_of
from gullible.detectors.model import Model
from gullible.detectors.protocol import Training
from gullible.detectors.rule import Rule
from gullible.errors import GullibleError, ModelError
from gullible.parallel import Workers
from gullible.storage.fingerprints import fingerprint
from gullible.storage.runs import Checkpoints, checkpoints_of, open_run
from gullible.studies.audit.settings import MOST_K
from gullible.studies.data_summary import DataSummary
from gullible.studies.results.experiment import Attacked, Evaluation, Experiment, run_trial
from gullible.text.encoder import chosen_encoder
lazy from gullible.api.auditing import audit


@public
def evaluate(
    data: Data,
    out: Place | None = None,
    *,
    model: ModelSource = None,
    detector: Detectors | None = None,
    fine_tune: Mapping[str, Any] | None = None,
    seeds: int = 1,
    under_attack: int | None = None,
    limit: int | None = None,
    defence: Place | None = None,
    model_options: ModelOptions | None = None,
    threshold: float | None = None,
    trained_on: Data | None = None,
    test: Data | None = None,
    split_by: SplitBy | None = None,
    folds: int | None = None,
    encoder: str | None = None,
    seed: int = 0,
    force: bool = False,
    read: ReadOptions | None = None,
    workers: Workers | None = None,
    device: str | None = None,
) -> Report[Evaluation]:
    """Measure a model on items it has not seen; or train detectors, and compare them in a table.

    A detector split by event is trained once for each event, and with `folds` once for each fold.

    Args:
        detector: A name, or your own `train(items, seed)` that gives a model; or several of these,
            as a list, or as a dict by the names to show.
        seeds: How many times to train each detector. The split stays the same.
    """
    _require_compatible(locals())
    starts = pretrained_folders(detector)
    sources = inputs(
        data, test, trained_on, encoder, read, model_options, *starts, models=[model, defence]
    )
    with open_run(as_path(out), force, sources) as run:
        corpus, held = read_data(data, read), read_test(test, read)
        if detector is None:
            opened = open_model(model, defence, model_options, threshold, trained_on, read)
            opened.require_kind(corpus.kind)
            splits = [split_corpus(corpus, seed, split_by, held, opened.known, whole=True)]
            about = DataSummary.of(corpus, splits[0], opened.seen is not None)
            experiment = Experiment({opened.name: lambda *_: opened}, splits, [seed])
            terms: dict[str, Any] = {opened.name: None}
        else:
            chosen = choose_detectors(detector, corpus.kind, fine_tune)
            splits, method = _splits(corpus, held, split_by, folds, seed)
            about, terms = DataSummary.of(corpus, method), {own.name: own.terms for own in chosen}
            experiment = Experiment(
                {own.name: partial(_fitted, own, encoder, threshold) for own in chosen},
                splits,
                range(seed, seed + seeds),
                partial(_attacked, under_attack, limit, encoder, seed) if under_attack else None,
            )
        # Nothing but its behaviour shows that a user's code is the same, so its work is not resumed.
        trials = experiment.trials
        theirs = {t.name: key for key, t in reversed(trials.items()) if terms[t.name] is None}
        first = {key: run_trial(experiment, trials[key]) for key in theirs.values() if run}
        checkpoints = Checkpoints()
        if run:
            parts = [[items_fingerprint(s.train), items_fingerprint(s.test)] for s in splits]
            asked = [seed, seeds, threshold, under_attack, limit, chosen_encoder(encoder)]
            behaviour = [outcome["scores"].round(5).tolist() for outcome in first.values()]
            key = fingerprint("evaluate", list(terms.items()), parts, asked, behaviour)
            checkpoints = checkpoints_of(run, key, resume=not first)
        rest = {key: trial for key, trial in trials.items() if key not in first}
        found = (workers or Workers()).map(run_trial, experiment, rest, checkpoints, "Evaluating")
        result = experiment.summarise(first | found, about, under_attack)
        rows = list(result.detectors.values()) if len(terms) > 1 else ()
        report = Report(result, rows, 3 if result.errors else 0)
        publish(run, report)
    return report


def _require_compatible(given: Mapping[str, Any]) -> None:
    folds, k, limit = given["folds"], given["under_attack"], given["limit"]
    trains = given["detector"] is not None
    if trains == (given["model"] is not None):
        raise GullibleError(
            "Give either --model, to measure a model that you have, or --detector, to train and compare some, such as tfidf,ngrams."
        )
    if folds is not None and (
        folds < 2 or not trains or given["split_by"] or given["test"] is not None
    ):
        raise GullibleError("--folds takes 2 or more, needs --detector, and is a split of its own.")
    if not trains and (given["seeds"] != 1 or given["fine_tune"] or k is not None):
        raise GullibleError(
            "--seeds, --fine-tune and --under-attack go with --detector. To attack a model, audit it."
        )
    if trains and given["defence"]:
        raise GullibleError("--defence goes with the --model that it was built for.")
    if k is not None and not 1 <= k <= MOST_K:
        raise GullibleError(f"--under-attack is from 1 to {MOST_K}.")
    if limit is not None and (k is None or limit < 1):
        raise GullibleError("--limit is 1 or more, and goes with --under-attack.")
    if given["threshold"] is not None:
        Rule(given["threshold"])


def _splits(
    corpus: Corpus, held: Corpus | None, by: SplitBy | None, folds: int | None, seed: int
) -> tuple[list[Split], str]:
    split = split_corpus(corpus, seed, by, held)
    if folds:
        method = f"{folds} folds pooled, seed {seed}, near-duplicates in one fold"
        return cross_validation(corpus.labelled, folds, seed), method
    if by == "event":
        return leave_events_out(corpus.labelled), "each event left out in turn, pooled"
    return [split], str(split)


def _fitted(
    detector: Trainable, encoder: str | None, threshold: float | None, split: Split, seed: int
) -> Model:
    keep = not pretrained_of(detector.source)  # a transformer for each seed and fold fills a disk
    return with_rule(detector.model(Training(split.train, seed, encoder), keep), threshold)


def _attacked(
    k: int,
    limit: int | None,
    encoder: str | None,
    seed: int,
    model: Model,
    split: Split,
    right: Collection[str],
) -> Attacked:
    """The default audit. Its seed is the same for every model, so that all meet the same items.

    It gets only the items that the model has right, and so does not refuse one that is at chance.
    """
    items = sample(split.test, limit, seed)
    stands = {item.id: False for item in items}
    if not (test := [item for item in items if item.id in right]):
        return Attacked(stands, {})
    try:
        found = audit(
            Corpus(split.train), model=model, test=Corpus(test), k=k, encoder=encoder, seed=seed
        )
    except ModelError as error:  # such as a majority baseline: the rest of the table still holds
        return Attacked({}, {}, str(error))
    return Attacked(stands | {own.id: own.stands(k) for own in found.items}, found.errors)
