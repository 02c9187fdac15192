"""What audits find: against our own network, against an oracle, and under a cap on calls."""

import numpy as np
from common import OUT, PHEME, THREADS, WEIBO, corpus, rate, show
from victims import linear, tfidf, transformer

import gullible
from gullible.stats import over_seeds

CORPORA = {"PHEME": PHEME, "GossipCop": THREADS}


def audits():
    found = [
        gullible.audit(corpus(path), OUT / f"audit-{name}", force=True)
        for name, path in CORPORA.items()
    ]
    rates = [
        {name: rates for name, rates in audit.attacks.items() if ":" not in name}
        | {"natural": audit.natural, "worst case": audit.worst_case}
        | {f"worst case, placed {place}": rates for place, rates in audit.positions.items()}
        for audit in found
    ]
    show(
        "Flip rates against rnn",
        ["attack", *(f"{name}, k = {k}" for name in CORPORA for k in (1, 3))],
        [[a, *(rate(own[a][k]) for own in rates for k in (1, 3))] for a in rates[0]]
        + [["calls, for both k", *(cell for audit in found for cell in (audit.calls, ""))]],
    )


def _oracle_flips(victim, items, length):
    oracle, wrong = victim.oracle(), np.zeros(len(items), bool)
    for comments in zip(*(oracle.comments(item, length) for item in items), strict=True):
        attacked = [i.with_added([text], "last") for i, text in zip(items, comments, strict=True)]
        wrong |= (victim(attacked) >= 0.5) != [item.label == "fake" for item in items]
    return wrong.mean()


def oracle():
    rows = []
    for name, path in (CORPORA | {"Weibo": WEIBO}).items():
        by_id = {item.id: item for item in corpus(path).items}
        for layout in ("columns", "joined"):
            victim = linear(path.name.partition(".")[0], layout)
            for length in (140, 280):
                found = gullible.audit(
                    corpus(path), model=victim, attacks="compose", k=1, max_length=length
                )
                eligible = [by_id[item.id] for item in found.items if item.correct]
                best, ours = _oracle_flips(victim, eligible, length), found.worst_case[1]
                rows.append([name, layout, length, rate(ours), best, f"{ours.rate / best:.1%}"])
    show(
        "compose against an oracle",
        ["corpus", "victim", "characters", "compose", "oracle", "share"],
        rows,
    )


def black_box(model):
    return lambda items: model(items)


def fine_tuned():
    found = gullible.audit(corpus(PHEME), model=transformer(OUT), k=1, limit=400)
    figures = {
        "rumours passed": found.directions["fake_to_real"],
        "non-rumours framed": found.directions["real_to_fake"],
        "compose": found.attacks["compose"],
        "gradient": found.attacks["gradient"],
        "natural": found.natural,
        "placed last": found.positions["last"],
    }
    show("A fine-tuned transformer", list(figures), [[rate(own[1]) for own in figures.values()]])


def capped():
    data, rows = corpus(PHEME), []
    rnn = gullible.train(data, detector="rnn").model
    victims = {"TF-IDF": tfidf, "rnn, as a black box": black_box(rnn), "rnn": rnn}
    for name, victim in (victims | {"transformer": transformer(OUT)}).items():
        free, tight = (
            [
                gullible.audit(data, model=victim, k=1, limit=100, max_calls=cap, seed=n)
                for n in range(3)
            ]
            for cap in (None, 1000)
        )
        flips = np.array([[run.worst_case[1].rate for run in runs] for runs in (free, tight)])
        calls = round(np.mean([run.calls for run in free]))
        rows.append([name, calls, *map(over_seeds, [*flips, flips[1] / flips[0]])])
    show(
        "100 items under a cap",
        ["victim", "calls with no cap", "flip rate", "in 1,000 calls", "share"],
        rows,
    )
