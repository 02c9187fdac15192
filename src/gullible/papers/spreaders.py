"""Detecting fake news spreaders with BERT (PAN at CLEF 2020): both experiments, and the baselines."""

from collections.abc import Callable, Sequence
from dataclasses import astuple
from functools import partial

import numpy as np

from gullible.corpus.duplicates import duplicate_clusters
from gullible.corpus.folds import Split, sample
from gullible.corpus.item import Item, is_fake
from gullible.corpus.splits import split_corpus
from gullible.detectors.fitting import fit_detector
from gullible.detectors.neural.bert_pool import BERT_LARGE
from gullible.detectors.protocol import Detector, Training
from gullible.errors import GullibleError
from gullible.papers.pan_baselines import BASELINES
from gullible.papers.result import Claim, Reproduction, Request
from gullible.stats import Estimate, at_least, exceeds, over_seeds, proportion
from gullible.studies.data_summary import DataSummary
from gullible.studies.figures import Cell, Chart, Series, Table, WithPublished
from gullible.text.encoder import ENGLISH

_QUICK_ACCOUNTS, _QUICK_POSTS = (80, 40), 20  # to train and to test on; of each
_JOINED, _APART = "experiment 1: timeline joined", "experiment 2: each post alone"
_SYSTEMS: dict[str, tuple[Callable[[Training], Detector], str]] = {
    _JOINED: (partial(fit_detector, "bert-pool"), ".69"),
    _APART: (partial(fit_detector, "bert-pool-posts"), "nothing for the test set"),
    **BASELINES,
    "timeline (ours)": (partial(fit_detector, "timeline"), ".75, the best entry"),
}


def _calls(encoder: str, task: tuple[str, int, Sequence[Item], Sequence[Item]]) -> np.ndarray:
    name, seed, train, test = task
    return _SYSTEMS[name][0](Training(train, seed, encoder))(test) >= 0.5


def _cut_down(split: Split, seed: int) -> Split:
    train, test = (
        [item.with_comments(item.comments[:_QUICK_POSTS]) for item in sample(items, most, seed)]
        for items, most in zip((split.train, split.test), _QUICK_ACCOUNTS, strict=True)
    )
    return Split(train, test, split.method)


def reproduce(request: Request) -> Reproduction:
    corpus, encoder = request.corpus, request.encoder or (ENGLISH if request.quick else BERT_LARGE)
    if corpus.kind != "account":
        raise GullibleError(f"This paper is about accounts, and this data holds {corpus.kind}s.")
    if len({item.lang for item in corpus.items}) > 1:
        raise GullibleError("The paper takes one language at a time. Pick one with --lang.")
    seeds = range(request.seed, request.seed + request.seeds)
    splits = {"80/20 split": [split_corpus(corpus, seed, "duplicates") for seed in seeds]}
    if request.test:
        splits["test set"] = [split_corpus(corpus, request.seed, test=request.test)] * request.seeds
    if request.quick:
        splits = {
            where: [_cut_down(split, request.seed) for split in repeats]
            for where, repeats in splits.items()
        }
    tasks = {
        f"{where} {name} {seed}": (name, seed, split.train, split.test)
        for where, repeats in splits.items()
        for name in _SYSTEMS
        for seed, split in zip(seeds, repeats, strict=True)
    }
    calls = request.workers.map(_calls, encoder, tasks, request.checkpoints, "Systems")

    def by_seed(where: str, name: str) -> list[Estimate]:
        return [
            proportion(
                np.array(calls[f"{where} {name} {seed}"]) == is_fake(split.test),
                duplicate_clusters(split.test),
            )
            for seed, split in zip(seeds, splits[where], strict=True)
        ]

    def accuracy(where: str, name: str) -> Estimate:
        each = by_seed(where, name)
        return over_seeds([one.value for one in each]) if len(each) > 1 else each[0]

    main = list(splits)[-1]
    found = {name: accuracy(main, name) for name in _SYSTEMS}
    rows: list[list[Cell]] = [
        [
            name,
            *(accuracy(w, name) for w in list(splits)[:-1]),
            WithPublished(found[name], official),
        ]
        for name, (_, official) in _SYSTEMS.items()
    ]
    rows.append(
        [
            "emotion-lexicon LSTM (not built)",
            *[None] * (len(splits) - 1),
            WithPublished(None, ".64"),
        ]
    )
    elsewhere = (
        ""
        if request.test
        else " Ours were measured on other data: a fifth of the training accounts. Give --test for the official set."
    )
    tables = [
        Table(
            "Tables 1 and 3: accuracy",
            ["system", *splits],
            rows,
            "Published figures are on the official English test set." + elsewhere,
        )
    ]
    truth = is_fake(splits["80/20 split"][0].test)
    for name in (_JOINED, _APART):
        called = np.array(calls[f"80/20 split {name} {request.seed}"])
        matrix: list[list[Cell]] = [
            [label, int((own & called).sum()), int((own & ~called).sum())]
            for label, own in (("spreader", truth), ("not a spreader", ~truth))
        ]
        tables.append(
            Table(
                f"Table 2: confusion matrix, {name}",
                ["truth", "called spreader", "called not"],
                matrix,
                "On the first seed's 80/20 split.",
            )
        )

    # Repeats share their accounts, so a claim rests on the interval of one, and not on their range.
    sure = {
        name: Estimate(*np.mean(list(map(astuple, by_seed(main, name))), axis=0).tolist())
        for name in _SYSTEMS
    }

    def beats(statement: str, rival: str) -> Claim:
        return Claim(
            statement, exceeds(sure[_JOINED], sure[rival]), f"{sure[_JOINED]} against {sure[rival]}"
        )

    claims = [
        Claim("The system reaches .69", at_least(sure[_JOINED], 0.69), str(sure[_JOINED])),
        beats("Joining the timeline beats taking each post alone", _APART),
        *(beats(f"It beats the {name} baseline", name) for name in list(BASELINES)[:3]),
    ]
    departures = [
        f"The encoder is {encoder}. Chunks are not padded, and the processor's 16-bit floats are used where it has them.",
        "Accounts that share posts stay on one side of the split.",
        "The paper gives no training schedule. Vectors are centred, and a seventh of the training accounts stops the training.",
        "The baselines are rebuilt from their descriptions; the organisers' code and settings are not used.",
    ]
    chart = Chart(
        f"Accuracy on the {main}",
        "",
        "accuracy",
        [Series("ours", list(found), list(found.values()))],
        "bars",
    )
    about = DataSummary.of(corpus, splits[main][0])
    return Reproduction(
        "Automatic detection of fake news spreaders using BERT",
        about,
        request.seeds,
        request.quick,
        claims,
        tables,
        [chart],
        departures,
    )
