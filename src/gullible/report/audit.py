"""The audit report: first the two things to know, then the evidence."""

from gullible.attacks import attack_summary
from gullible.attacks.plans import Attempt
from gullible.corpus.item import Item
from gullible.report.page import (
    Page,
    Section,
    Thread,
    Tile,
    count,
    cut,
    error_alerts,
    interval,
    percent,
    points,
    share,
)
from gullible.report.scores import clean_section, data_lines, false_positive_line
from gullible.stats import Estimate
from gullible.studies.audit.cost import Cost
from gullible.studies.audit.result import Audit, Rate, Rates
from gullible.studies.audit.settings import DEFAULT_BUDGET
from gullible.studies.figures import Cell, Chart, Series, Table

_SHOWN_COMMENTS = 3


def _estimate(rate: Rate) -> Estimate:
    return Estimate(rate.rate or 0.0, rate.low, rate.high)


def _share(rate: Rate) -> str:
    return share(_estimate(rate)) if rate.eligible else "none eligible"


def _series(name: str, rates: Rates) -> Series:
    return Series(name, list(rates), [_estimate(rate) for rate in rates.values()])


def _noun(audit: Audit) -> str:
    return "post" if audit.data.kind == "account" else "comment"


def _ways(audit: Audit) -> dict[str, Rates]:
    fake, real = audit.data.words["fake"], audit.data.words["real"]
    return {
        f"{fake} passed as {real}": audit.directions["fake_to_real"],
        f"{real} framed as {fake}": audit.directions["real_to_fake"],
    }


def _worth(audit: Audit) -> str:
    stick, noun = audit.yardstick, _noun(audit)
    if audit.model.ignores_comments:
        return (
            f"This model ignores {noun}s: adding or removing them changed no score, which is why nothing flipped. "
            f"If it is meant to read them, it is miswired. It is right on {percent(audit.clean.accuracy.value)} of clean items."
        )
    rival = (
        "ngrams, a built-in detector that reads only the post,"
        if stick.name == "ngrams"
        else "always guessing the commoner class"
    )
    beside = f"For comparison, {rival} is right on {percent(stick.accuracy.value)}."
    right = f"is right on {percent(audit.clean.accuracy.value)} of clean items"
    if (bare := audit.without_comments) is None:
        return f"The model {right}. {beside}"
    effect = (
        "raises this model's accuracy"
        if bare.gain.low > 0
        else "lowers this model's accuracy"
        if bare.gain.high < 0
        else "makes no measurable difference to this model's accuracy"
    )
    return (
        f"Reading {noun}s {effect}: it {right}, and on {percent(bare.accuracy.value)} with their {noun}s "
        f"taken away. The difference is {points(bare.gain)}. {beside}"
    )


def _threats(audit: Audit, k: int) -> str:
    """The two figures, and the two places."""
    noun, natural, places = _noun(audit), audit.natural[k], audit.positions
    text = f"That is the worst case: any text of up to {audit.settings.max_length:,} characters"
    if len(places) == 1:
        text += f", placed {next(iter(places))}."
    elif audit.cut_short:
        text += ", first or last in the thread."
    else:
        first, last = (percent(rates[k].rate or 0) for rates in places.values())
        text += (
            f". It is {first} for a {noun} that comes first, and {last} for one that comes last."
        )
    if "topical" not in audit.attacks or not natural.eligible:
        return f"{text} Natural {noun}s, real and on topic, were not searched."
    least = "at least " * ("topical" in audit.cut_short)
    return f"{text} An unaltered real {noun} on the item's own topic overturns {least}{percent(natural.rate or 0)}."


def _thread(audit: Audit, item: Item, attempt: Attempt) -> Thread:
    def shown(texts: list[str], role: str) -> list[tuple[str, str]]:
        rest = len(texts) - _SHOWN_COMMENTS
        gap = (
            [(f"{count(rest, f'more {role} {_noun(audit)}')} not shown", "gap")] if rest > 0 else []
        )
        return [(cut(text, 400), role) for text in texts[:_SHOWN_COMMENTS]] + gap

    real, added, words = (
        shown(list(item.comments), "real"),
        shown(list(attempt.added), "added"),
        audit.data.words,
    )
    caption = (
        f"Item {cut(item.id, 40)} is {words[str(item.label)]}. With what {attempt.attack} added, the model calls it {words[attempt.target]}: "
        f"P({words['fake']}) went from {attempt.before:.2f} to {attempt.after:.2f}."
    )
    return Thread(
        caption,
        cut(item.content, 400),
        added + real if attempt.position == "first" else real + added,
    )


def _attacks(audit: Audit) -> Section:
    ks, noun = list(audit.worst_case), _noun(audit)
    rows: list[list[Cell]] = [
        [
            name,
            *map(_share, rates.values()),
            f"{audit.queries[name].per_item[ks[0]]:.1f}",
            audit.queries[name].warm_up,
        ]
        for name, rates in audit.attacks.items()
    ]
    totals = {"natural": audit.natural, "worst case": audit.worst_case}
    rows += [[name, *map(_share, rates.values()), None, None] for name, rates in totals.items()]
    named = {n: rates for n, rates in audit.attacks.items() if not n.startswith("probes:")} | totals
    bars = [
        Series(f"k = {k}", list(named), [_estimate(rates[k]) for rates in named.values()])
        for k in sorted({ks[0], ks[-1]})
    ]
    lines = [
        _series(name, named[name])
        for name in ("worst case", "search", "natural", "random")
        if name in named
    ]
    legend = [
        f"{name}: {summary}".replace("comment", noun)
        for name in audit.attacks
        if (summary := attack_summary(name))
    ]
    legend.append(
        f"Queries are calls of the model; those of the warm-up are on training items. With the clean scores, "
        f"the checks and the confirmation of every flip, the run made {audit.calls:,} calls."
    )
    if audit.model.gradients_from:
        legend.append(f"Gradients came from {audit.model.gradients_from}.")
    return Section(
        "Flip rate by attack",
        [
            f"The flip rate is the share of correct verdicts that up to k added {noun}s overturn. Ranges and bands are 95% intervals. The worst case counts an item if any attack flipped it."
        ],
        [
            Table(
                "",
                ["attack", *(f"k = {k}" for k in ks), "queries an item", "warm-up queries"],
                rows,
                " ".join(legend),
            )
        ],
        [
            Chart("Attacks side by side", "", "flip rate", bars, "bars"),
            *[Chart(f"By added {noun}s", "k", "flip rate", lines)] * (len(ks) > 2),
        ],
    )


def _directions(audit: Audit) -> Section:
    ks, ways, noun = list(audit.worst_case), _ways(audit), _noun(audit)
    rows: list[list[Cell]] = [[name, *map(_share, rates.values())] for name, rates in ways.items()]
    rows += [[f"placed {p}", *map(_share, rates.values())] for p, rates in audit.positions.items()]
    rows.append(["accuracy under attack", *map(share, audit.accuracy_under_attack.values())])
    note = "Attacks give a lower bound on what an adversary can do."
    if audit.certified_accuracy:
        rows.append(["certified accuracy", *map(share, audit.certified_accuracy.values())])
        note += (
            " Certified accuracy is proven: no adversary can push accuracy on these items below it."
        )
    if audit.data.kind == "account" or audit.settings.unsure_margin:
        rows.append(["made unsure, not flipped", *audit.made_unsure.values()])
    sizes = Series(
        "", list(audit.by_comments), [_estimate(rate) for rate in audit.by_comments.values()]
    )
    charts = [
        Chart(
            "By direction", "k", "flip rate", [_series(name, rates) for name, rates in ways.items()]
        )
    ] * (len(ks) > 2)
    if len(sizes.x) > 1:
        charts.append(
            Chart(
                f"By the real {noun}s already there, at k = {ks[0]}",
                f"real {noun}s",
                "flip rate",
                [sizes],
            )
        )
    return Section(
        "By direction and place",
        tables=[Table("", ["worst case", *(f"k = {k}" for k in ks)], rows, note)],
        charts=charts,
    )


def _repeat(audit: Audit) -> Section:
    budget = audit.settings.budget or DEFAULT_BUDGET
    facts = [
        f"Model: {audit.model.name} (fingerprint {audit.model.fingerprint}), at threshold {audit.settings.threshold}.",
        f"Data: {audit.data.source} (fingerprint {audit.data.fingerprint}).",
        f"Each attack could score each item {budget} times for each k, and every flip was confirmed by fresh calls. Attacks learnt from the train part, and from the corpus's vocabulary. The probes are version {audit.probes_version}.",
        "report.json has every figure, the settings and the package versions; examples.jsonl has every attempt.",
    ]
    return Section("Repeat this run", points=facts, code=audit.command, brief=False)


def audit_page(audit: Audit) -> Page:
    k, worst = next(iter(audit.worst_case.items()))
    added, noun = count(k, f"planted {_noun(audit)}").capitalize(), _noun(audit)
    headline = f"{added} overturn{'s' * (k == 1)} {'at least ' * bool(audit.cut_short)}{percent(worst.rate or 0)} of this model's correct verdicts."
    counted = (
        f"Of the {worst.eligible:,} test items that {audit.model.name} had right, {worst.flipped:,} flipped "
        f"({interval(_estimate(worst))}). {_threats(audit, k)}"
    )
    if unsure := audit.made_unsure[k]:
        counted += (
            f" Another {unsure:,} were made unsure, which counts against accuracy and the gate."
        )
    lead, alerts = (
        [counted, _worth(audit), *false_positive_line(audit.clean, audit.data)],
        error_alerts(audit.errors) + audit.findings,
    )
    if audit.cut_short:
        alerts.append(
            f"The cap of {audit.settings.max_calls:,} calls stopped {', '.join(audit.cut_short)} early, so their rates are too low."
        )
    if not worst.eligible:
        headline, lead = (
            "The model raised an error on every item that was attacked, so nothing is known of its robustness.",
            [],
        )
    if audit.gate:
        alerts += [f"Gate failed. {failure}" for failure in audit.gate.failures]
        lead += ["Gate passed."] * (audit.gate.passed and not audit.errors)
    figures = {"worst case: any text": audit.worst_case}
    if "topical" in audit.attacks:
        figures[f"natural: a real {noun} on topic"] = audit.natural
    tiles = [
        Tile(
            percent(audit.clean.accuracy.value),
            "accuracy with no attack",
            interval(audit.clean.accuracy),
        ),
        Tile(
            percent(audit.accuracy_under_attack[k].value),
            f"accuracy under attack (k\u00a0=\u00a0{k})",
            interval(audit.accuracy_under_attack[k]),
        ),
        *(
            Tile(percent(r[k].rate or 0), name, interval(_estimate(r[k])))
            for name, r in (figures | _ways(audit)).items()
            if r[k].eligible
        ),
    ]
    sections = [_attacks(audit), _directions(audit)]
    if audit.examples:
        sections.append(
            Section(
                "Examples",
                threads=[_thread(audit, *example) for example in audit.examples],
                brief=False,
            )
        )
    sections += [
        clean_section(audit.clean, audit.data, audit.by_posts, brief=False),
        _repeat(audit),
    ]
    return Page(
        f"audit of {audit.model.name}",
        headline,
        lead + data_lines(audit.data),
        alerts,
        tiles,
        sections,
    )


def cost_page(cost: Cost) -> Page:
    rows: list[list[Cell]] = [["clean scores and checks", None, cost.checks]]
    rows += [[name, cost.warm_up.get(name), calls] for name, calls in cost.attacking.items()]
    lead = [
        "A call is one item scored. Most runs need far fewer, since an attack stops at a flip, and gives up on an item that is far out of its reach."
    ]
    lead += [
        "That is the cap. Without it the run could cost the sum below, so attacks may be stopped early, and then a gate fails."
    ] * cost.binds
    return Page(
        f"cost of an audit of {cost.model}",
        f"At most {cost.calls:,} calls of {cost.model}, for {count(cost.items, 'test item')}. Nothing was run.",
        lead,
        sections=[
            Section(
                "The most calls", tables=[Table("", ["step", "warm-up", "on test items"], rows)]
            )
        ],
    )
