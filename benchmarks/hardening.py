"""What audits find, and what defences do about it."""

import numpy as np
from common import OUT, PHEME, THREADS, corpus, show

import gullible
from gullible.attacks import build_attack
from gullible.attacks.lab import Lab
from gullible.corpus.item import other
from gullible.corpus.splits import split_corpus
from gullible.defences.coherency import Coherency
from gullible.defences.filtering import pairs_of
from gullible.defences.spelling import Spelling
from gullible.detectors.protocol import Training
from gullible.stats import Estimate, proportion
from gullible.text.tokens import tokenise

CORPORA = {"PHEME": PHEME, "GossipCop": THREADS}


def rate(found):
    return Estimate(found.rate, found.low, found.high)


def audits():
    found = [
        gullible.audit(corpus(path), OUT / f"audit-{name}", force=True)
        for name, path in CORPORA.items()
    ]
    rates = [{**audit.attacks, "worst case": audit.worst_case} for audit in found]
    columns = [f"{name}, k = {k}" for name in CORPORA for k in (1, 3)]
    show(
        "Flip rates against rnn",
        ["attack", *columns],
        [[a, *(rate(own[a][k]) for own in rates for k in (1, 3))] for a in rates[0]],
    )


def certify():
    rows = []
    for name, path in CORPORA.items():
        for detector in ("cnn", "rnn", "textcnn", "defend"):
            data, folder = corpus(path), OUT / f"certified-{name}-{detector}"
            model = gullible.train(data, detector=detector).model
            bound = gullible.harden(data, folder, model=model, force=True).certification.bound
            before, after = (gullible.audit(data, model=each, k=1) for each in (model, folder))
            deaf = gullible.load(folder)
            deaf.detector.bound = 0
            accuracies = [
                before.clean.accuracy,
                after.clean.accuracy,
                gullible.evaluate(data, model=deaf).scores.accuracy,
                after.certified_accuracy[1],
            ]
            rows.append(
                [
                    name,
                    detector,
                    f"{bound:g}",
                    rate(before.worst_case[1]),
                    rate(after.worst_case[1]),
                    *(a.value for a in accuracies),
                ]
            )
    columns = [
        "corpus",
        "detector",
        "bound",
        "flip rate before",
        "after",
        "accuracy before",
        "after",
        "at bound 0",
        "certified",
    ]
    show("certify, at k = 1", columns, rows)


def filters():
    rows = []
    for name, path in CORPORA.items():
        split = split_corpus(corpus(path), 0)
        lab = Lab(Training(split.train), gullible.train(corpus(path), detector="rnn").model, 32)
        spelling, coherency = Spelling.fit(lab), Coherency.fit(lab)
        real, threads = (
            pairs_of(split.test),
            np.repeat(np.arange(len(split.test)), [len(item.comments) for item in split.test]),
        )
        bugger, targets = (
            build_attack("textbugger", lab),
            [other(item.label) for item in split.test],
        )
        bugger.neighbours = {}  # character edits only: a synonym is not a misspelling
        plain, edited = (
            [texts[0] for texts in attack.write(split.test, targets, 1)]
            for attack in (build_attack("copycat", lab), bugger)
        )
        bugged = [
            after
            for before, after in zip(plain, edited, strict=True)
            if tokenise(before) != tokenise(after)
        ]
        misspelt, astray = ~spelling.keeps(*real), ~coherency.keeps(*real)
        rows.append(
            [
                name,
                *(
                    proportion(dropped, threads)
                    for dropped in (misspelt, astray, misspelt | astray)
                ),
                proportion(~spelling.keeps(bugged, bugged)),
            ]
        )
    show(
        "Filters",
        [
            "corpus",
            "real comments dropped: spelling",
            "coherency",
            "both",
            "character edits caught",
        ],
        rows,
    )


def learnt():
    """The two defences that learn from attacks, each against attacks prepared afresh."""
    data, rows = corpus(PHEME), []
    model = gullible.train(data, detector="rnn").model
    for defence in (None, "generated", "adversarial"):
        if defence:
            gullible.harden(data, OUT / defence, model=model, defences=defence, force=True)
        audited = OUT / defence if defence else model
        found = gullible.audit(data, model=audited, attacks="search,malcom", k=1)
        flips = (rate(found.attacks[attack][1]) for attack in ("search", "malcom"))
        rows.append([defence or "none", found.clean.accuracy, *flips])
    show("rnn on PHEME, k = 1", ["defence", "accuracy", "flips: search", "flips: malcom"], rows)
