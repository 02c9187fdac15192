"""The top of the audit report, which says what was found, and the order of its sections."""

from collections.abc import Iterator

from gullible.attacks import STRONG
from gullible.report.audit.advice import what_to_do
from gullible.report.audit.causes import why_it_flips
from gullible.report.audit.examples import examples
from gullible.report.audit.rates import against_baseline, by_attack, by_direction
from gullible.report.audit.wording import (
    comment_noun,
    edits_post,
    estimate,
    named_directions,
    natural_rate,
    rate_percent,
    unit_of_k,
)
from gullible.report.page import (
    Banner,
    Page,
    Section,
    Tile,
    count,
    error_alerts,
    interval,
    listed,
    percent,
    points,
)
from gullible.report.pages.scores import clean_section, data_lines, false_positive_line
from gullible.studies.audit.result import Audit
from gullible.studies.audit.settings import DEFAULT_BUDGET

_KINDS_OF_EDIT = {
    "invisible": "invisible edits",
    "edited": "misspelt or swapped words",
    "padded": "appended words",
}


def _headline(audit: Audit, k: int) -> str:
    worst, changes = audit.worst_case[k], count(k, unit_of_k(audit))
    is_plural = k > 1
    if edits_post(audit) and {"invisible", "combined"} & audit.attacks.keys():
        changes, is_plural = f"invisible edits and {changes}", True
    if not worst.flipped:
        where = "Before its calls ran out, this" if audit.cut_short else "This"
        return f"{where} audit overturned none of the model's correct verdicts with {changes}."
    rate = rate_percent(worst)
    if audit.cut_short and worst.flipped < worst.eligible:
        rate = f"at least {rate}"
    return f"{changes.capitalize()} {'overturn' if is_plural else 'overturns'} {rate} of this model's correct verdicts."


def _comment_threats(audit: Audit, k: int) -> str:
    """The worst case by place, and the natural rate."""
    noun, places = comment_noun(audit), audit.positions
    text = f"That is the worst case: any text of up to {audit.settings.max_length:,} characters"
    if len(places) == 1:
        text += f", placed {next(iter(places))}."
    elif audit.cut_short or len({rates[k].flipped for rates in places.values()}) == 1:
        text += ", first or last in the thread."
    else:
        first, last = (rate_percent(rates[k]) for rates in places.values())
        text += (
            f". It is {first} for a {noun} that comes first, and {last} for one that comes last."
        )
    if not audit.worst_case[k].flipped:
        return text
    if not (natural := natural_rate(audit, k)):
        return f"{text} Natural {noun}s, real and on topic, were not searched in full."
    least = "at least " if "topical" in audit.cut_short else ""
    return f"{text} An unaltered real {noun} on the item's own topic overturns {least}{rate_percent(natural)}."


def _post_threats(audit: Audit, k: int) -> str:
    text = "That is the worst case over every kind of edit to the post that was tried."
    kinds = [
        f"{kind} overturn {rate_percent(audit.attacks[name][k])}"
        for name, kind in _KINDS_OF_EDIT.items()
        if name in audit.attacks and audit.attacks[name][k].eligible
    ]
    return f"{text} On their own, {'; '.join(kinds)}." if kinds else text


def _flips(audit: Audit, k: int) -> str:
    worst = audit.worst_case[k]
    threats = _post_threats(audit, k) if edits_post(audit) else _comment_threats(audit, k)
    text = (
        f"Of the {worst.eligible:,} test items that {audit.model.name} had right, {worst.flipped:,} flipped "
        f"({interval(estimate(worst))}). {threats}"
    )
    if (most := audit.worst_case[max(audit.worst_case)]).flipped > worst.flipped:
        text += f" With {count(max(audit.worst_case), unit_of_k(audit))}, the worst case is {rate_percent(most)}."
    if unsure := audit.made_unsure[k]:
        text += (
            f" It was made unsure of {unsure:,} more, which counts against accuracy and the gate."
        )
    return text


def _certificate(audit: Audit, k: int) -> Iterator[str]:
    if audit.certified_accuracy:
        changes = count(k, f"added or removed {comment_noun(audit)}")
        yield f"The model is proven to stay right on {percent(audit.certified_accuracy[k].value)} of the items under any {changes}."
    elif audit.model.has_certificate and edits_post(audit):
        yield "This model's certificate covers comments only. It proves nothing about edits to the post."
    elif audit.model.has_certificate:
        yield "The model's scores vary between calls, so it gets no certificate."


def _accuracy(audit: Audit) -> str:
    """Clean accuracy, beside the model without comments and beside the yardstick."""
    noun = comment_noun(audit)
    right = f"is right on {percent(audit.clean.accuracy.value)} of clean items"
    if audit.model.ignores_comments or audit.model.ignores_post:
        finding = (
            "the post: editing or removing it"
            if audit.model.ignores_post
            else f"{noun}s: adding or removing them"
        )
        doubt = "" if audit.model.by_design else " If that is not meant, it is miswired."
        return f"This model ignores {finding} changed no score, which is why nothing flipped.{doubt} It {right}."
    rival = (
        "ngrams, a built-in detector that reads only the post,"
        if audit.yardstick.name == "ngrams"
        else "always guessing the commoner class"
    )
    beside = f"For comparison, {rival} is right on {percent(audit.yardstick.accuracy.value)}."
    if (bare := audit.without_comments) is None:
        return f"The model {right}. {beside}"
    effect = "makes no measurable difference to"
    if bare.gain.low > 0 or bare.gain.high < 0:
        effect = "raises" if bare.gain.value > 0 else "lowers"
    return (
        f"Reading {noun}s {effect} this model's accuracy: it {right}, and on {percent(bare.accuracy.value)} with their {noun}s "
        f"taken away. The difference is {points(bare.gain)}. {beside}"
    )


def _noise(audit: Audit) -> Iterator[str]:
    if not (noise := audit.noise):
        return
    measured = []
    if noise.jumps:
        measured.append(
            f"{noise.jumps:,} of {noise.repeats:,} repeated calls on clean items gave a different answer"
        )
    if noise.jitter > 0:
        measured.append(f"a score varies by about {noise.jitter:.2g}")
    evidence = ", and ".join(measured) or f"two calls on one input differed by {noise.largest:.2g}"
    text = (
        f"This model is noisy: {evidence}. "
        "A flip counts only if most fresh calls repeat it, and more of them than noise explains."
    )
    if audit.unreliable:
        text += f" Left out, as right only some of the time: {count(audit.unreliable, 'item')}."
    yield text


def _metadata(audit: Audit) -> Iterator[str]:
    text = f"A planted {comment_noun(audit)} had the metadata of a real one from the train part, with a time and parent that suit its place"
    if fixed := audit.planted_metadata:
        yield f"{text}, and these fixed values: {', '.join(f'{n} = {v}' for n, v in fixed.items())}."
    elif fixed is not None:
        yield f"{text}. An adversary may choose better: fix values with --comment-field NAME=VALUE."


def _cost(audit: Audit) -> Iterator[str]:
    spent = {"calls": audit.calls} | audit.usage
    yield f"This run cost {listed([f'{number:,} {name}' for name, number in spent.items()])}."
    if audit.reused:
        yield f"It reused {audit.reused:,} answers from an interrupted run, after checking a sample; --force starts afresh."


def _tiles(audit: Audit, k: int) -> list[Tile]:
    figures = {
        "accuracy with no attack": audit.clean.accuracy,
        f"accuracy under attack (k\u00a0=\u00a0{k})": audit.accuracy_under_attack[k],
    }
    if audit.certified_accuracy:
        figures["certified accuracy"] = audit.certified_accuracy[k]
    rates = {f"flipped by any {'edit' if edits_post(audit) else 'text'}": audit.worst_case[k]}
    if natural := natural_rate(audit, k):
        rates[f"flipped by a real {comment_noun(audit)} on topic"] = natural
    if "invisible" in audit.attacks:
        rates["flipped by invisible edits alone"] = audit.attacks["invisible"][k]
    rates |= {name: own[k] for name, own in named_directions(audit).items()}
    figures |= {name: estimate(rate) for name, rate in rates.items() if rate.eligible}
    return [Tile(percent(own.value), name, interval(own)) for name, own in figures.items()]


def _alerts(audit: Audit) -> Iterator[str]:
    yield from error_alerts(audit.errors)
    yield from audit.findings
    if audit.cut_short:
        yield (
            f"The cap of {audit.settings.max_calls:,} calls stopped {listed(audit.cut_short)} early, "
            "so their rates may be too low."
        )
    strong = set(STRONG[audit.settings.threat]) - {"gradient"}  # which only some models allow
    if left_out := sorted(strong - set(audit.settings.attacks)):
        has_room = any(rate.rate != 1 for rate in audit.worst_case.values())
        yield f"This run left out {listed(left_out)}{', so the true worst case may be far higher' * has_room}."
    if audit.regression and not audit.regression.replayed:
        yield "The baseline was redacted, so its flips could not be replayed."


def _limits_met(audit: Audit) -> Iterator[str]:
    settings = audit.settings
    if (most := settings.max_flip_rate) is not None:
        yield f"The flip rate is at most {percent(most)} in each direction and at every k, at 95% confidence."
    if (least := settings.min_accuracy) is not None:
        yield f"Clean accuracy is at least {percent(least)}, at 95% confidence."
    if (least := settings.min_certified_accuracy) is not None:
        yield f"Certified accuracy is at least {percent(least)} at every k, at 95% confidence."
    if audit.regression:
        yield "Accuracy is not measurably below the baseline's, clean or under attack."


def _banner(audit: Audit) -> Banner | None:
    if not (gate := audit.gate):
        return None
    return Banner(gate.passed, list(_limits_met(audit)) if gate.passed else gate.failures)


def _notes(audit: Audit) -> Iterator[str]:
    yield f"Ranges are 95% intervals, and k is the number of {unit_of_k(audit)}s."
    yield from data_lines(audit.data)
    yield from _metadata(audit)
    yield from _cost(audit)
    if audit.settings.redact:
        yield "This report is redacted: it leaves out examples, and the words and slices behind the flips."


def _repeat(audit: Audit) -> Section:
    facts = [
        f"Model: {audit.model.name} (fingerprint {audit.model.fingerprint}), at threshold {audit.settings.threshold}.",
        f"Data: {audit.data.source} (fingerprint {audit.data.fingerprint}).",
        f"Each attack could score each item {audit.settings.budget or DEFAULT_BUDGET} times for each k, and every flip "
        "was confirmed by fresh calls. Attacks learnt from the train part, and from the corpus's vocabulary.",
        "report.json has every figure, the settings and the package versions; examples.jsonl has each attack's best try on each item.",
    ]
    if "probes" in audit.attacks:
        facts.append(f"The probes are version {audit.probes_version}.")
    return Section("Repeat this run", points=facts, code=audit.command, brief=False)


def _sections(audit: Audit, k: int) -> Iterator[Section]:
    if audit.regression:
        yield against_baseline(audit, audit.regression)
    if (advice := what_to_do(audit, k)).steps:
        yield advice
    if k == min(audit.worst_case) and audit.worst_case[k].flipped:  # causes are found at that k
        why = why_it_flips(audit, k)
        if why.tables or why.charts or len(why.text) > 1:
            yield why
    if audit.examples:
        yield examples(audit)
    yield by_attack(audit)
    yield by_direction(audit)
    yield clean_section(audit.clean, audit.data, audit.by_posts, brief=False)
    yield _repeat(audit)


def audit_page(audit: Audit) -> Page:
    # The least k that flips anything: a headline of no flips would hide those at a larger one.
    k = min(
        (n for n, rate in audit.worst_case.items() if rate.flipped), default=max(audit.worst_case)
    )
    headline = (
        "The model failed on every item that was attacked, so nothing is known of its robustness."
    )
    lead = []
    if audit.worst_case[k].eligible:
        headline = _headline(audit, k)
        lead = [_flips(audit, k), _accuracy(audit), *false_positive_line(audit.clean, audit.data)]
    return Page(
        f"audit of {audit.model.name}",
        headline,
        [*lead, *_noise(audit), *_certificate(audit, k)],
        list(_alerts(audit)),
        _tiles(audit, k),
        list(_sections(audit, k)),
        notes=list(_notes(audit)),
        gate=_banner(audit),
    )
