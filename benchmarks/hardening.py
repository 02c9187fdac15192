"""What defences do against the default audit."""

import numpy as np
from common import OUT, PHEME, THREADS, corpus, rate, show

import gullible
from gullible.attacks import build_attack
from gullible.attacks.context import AttackContext
from gullible.corpus.item import other
from gullible.corpus.splits import split_corpus
from gullible.defences.coherency import Coherency
from gullible.defences.filtering import pairs_of
from gullible.defences.spelling import Spelling
from gullible.detectors.protocol import Training
from gullible.stats import proportion
from gullible.text.tokens import tokenise

CORPORA = {"PHEME": PHEME, "GossipCop": THREADS}


def certify():
    rows = []
    for name, path in CORPORA.items():
        for detector in ("cnn", "rnn", "textcnn", "defend"):
            data, folder = corpus(path), OUT / f"certified-{name}-{detector}"
            model = gullible.train(data, detector=detector).model
            bound = gullible.harden(
                data, folder, model=model, defences="certify", force=True
            ).certification.bound
            before, after = (
                gullible.audit(data, model=each, k=1, limit=400) for each in (model, folder)
            )
            deaf = gullible.load(folder)
            deaf.detector.bound = 0
            accuracies = [
                before.clean.accuracy,
                after.clean.accuracy,
                gullible.audit(data, model=deaf, attacks="random", k=1, limit=400).clean.accuracy,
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
        context = AttackContext(
            Training(split.train), gullible.train(corpus(path), detector="rnn").model, 32
        )
        spelling, coherency = Spelling.fit(context), Coherency.fit(context)
        real, threads = (
            pairs_of(split.test),
            np.repeat(np.arange(len(split.test)), [len(item.comments) for item in split.test]),
        )
        bugger, targets = (
            build_attack("textbugger", context),
            [other(item.label) for item in split.test],
        )
        bugger.neighbours = {}  # character edits only: a synonym is not a misspelling
        plain, edited = (
            [texts[0] for texts in attack.write(split.test, targets, 1)]
            for attack in (build_attack("copycat", context), bugger)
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
    data, rows, attacks = corpus(PHEME), [], ["search", "malcom", "compose", "gradient"]
    model = gullible.train(data, detector="rnn").model
    for defence in (None, "generated", "adversarial"):
        if defence:
            gullible.harden(data, OUT / defence, model=model, defences=defence, force=True)
        audited = OUT / defence if defence else model
        chosen = [
            a for a in attacks if (defence, a) != ("adversarial", "malcom")
        ]  # a second training
        found = gullible.audit(data, model=audited, attacks=chosen, k=1, limit=400)
        flips = (rate(found.attacks[a][1]) if a in chosen else None for a in attacks)
        rows.append([defence or "none", found.clean.accuracy, *flips])
    show("rnn on PHEME, k = 1", ["defence", "accuracy", *attacks], rows)
