"""The top of the audit report, which says what was found, and the order of its sections."""

from gullible.report.audit.advice import what_to_do, why_it_flips
from gullible.report.audit.examples import examples
from gullible.report.audit.rates import against_baseline, by_attack, by_direction
from gullible.report.audit.wording import (
    comment_noun,
    edits_post,
    estimate,
    named_directions,
    unit_of_k,
)
from gullible.report.page import Page, Section, Tile, count, error_alerts, interval, percent, points
from gullible.report.pages.scores import clean_section, data_lines, false_positive_line
from gullible.studies.audit.result import Audit
from gullible.studies.audit.settings import DEFAULT_BUDGET

_KINDS_OF_EDIT = {
    "invisible": "invisible edits",
    "edited": "misspelt or swapped words",
    "padded": "appended words",
}


def _headline(audit: Audit, k: int) -> str:
    share = audit.worst_case[k].rate or 0
    rate = "at least " * bool(audit.cut_short and share < 1) + percent(share)
    changes = count(k, unit_of_k(audit)).capitalize()
    if edits_post(audit) and {"invisible", "combined"} & audit.attacks.keys():
        return f"Invisible edits and {changes.lower()} overturn {rate} of this model's correct verdicts."
    return f"{changes} overturn{'s' * (k == 1)} {rate} of this model's correct verdicts."


def _comment_threats(audit: Audit, k: int) -> str:
    """The worst case by place, and the natural rate."""
    noun, natural, places = comment_noun(audit), audit.natural[k], audit.positions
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


def _post_threats(audit: Audit, k: int) -> str:
    kinds = [
        f"{kind} overturn {percent(audit.attacks[name][k].rate or 0)}"
        for name, kind in _KINDS_OF_EDIT.items()
        if name in audit.attacks and audit.attacks[name][k].eligible
    ]
    alone = f" On their own, {'; '.join(kinds)}." * bool(kinds)
    return f"That is the worst case over every kind of edit to the post that was tried.{alone}"


def _flips(audit: Audit, k: int) -> str:
    worst, unsure = audit.worst_case[k], audit.made_unsure[k]
    threats = _post_threats(audit, k) if edits_post(audit) else _comment_threats(audit, k)
    return (
        f"Of the {worst.eligible:,} test items that {audit.model.name} had right, {worst.flipped:,} flipped "
        f"({interval(estimate(worst))}). {threats}"
        + f" Another {unsure:,} were made unsure, which counts against accuracy and the gate."
        * bool(unsure)
    )


def _accuracy(audit: Audit) -> str:
    """Clean accuracy, beside the model without comments and beside the yardstick."""
    noun, right = (
        comment_noun(audit),
        f"is right on {percent(audit.clean.accuracy.value)} of clean items",
    )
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


def _noise(audit: Audit) -> list[str]:
    voided = audit.model.has_certificate and not (audit.certified_accuracy or edits_post(audit))
    no_certificate = "Its scores vary between calls, so it gets no certificate."
    if not (noise := audit.noise):
        return [no_certificate] * voided
    measured = [
        f"{noise.jumps:,} of {noise.repeats:,} repeated calls on clean items gave a different answer"
    ]
    measured = measured * bool(noise.jumps) + [f"a score varies by about {noise.jitter:.2g}"] * (
        noise.jitter > 0
    )
    text = (
        f"This model is noisy: {', and '.join(measured) or f'two calls on one input differed by {noise.largest:.2g}'}. "
        "A flip counts only if most fresh calls repeat it, and more of them than noise explains."
    )
    if audit.unreliable:
        text += f" Left out, as right only some of the time: {count(audit.unreliable, 'item')}."
    return [f"{text} {no_certificate}" if voided else text]


def _metadata(audit: Audit) -> list[str]:
    if (fixed := audit.planted_metadata) is None:
        return []
    text = f"A planted {comment_noun(audit)} had the metadata of a real one from the train part, with a time and parent that suit its place"
    if not fixed:
        return [
            f"{text}. An adversary may choose better: fix values with --comment-field NAME=VALUE."
        ]
    return [f"{text}, and these fixed values: {', '.join(f'{n} = {v}' for n, v in fixed.items())}."]


def _cost(audit: Audit) -> list[str]:
    if not (audit.usage or audit.reused):
        return []
    spent = [
        f"{audit.calls:,} calls",
        *(f"{number:,} {name}" for name, number in audit.usage.items()),
    ]
    reused = f" It reused {audit.reused:,} answers from an interrupted run, after checking a sample; --force starts afresh."
    return [f"This run cost {', '.join(spent)}." + reused * bool(audit.reused)]


def _scope(audit: Audit) -> list[str]:
    """What was not attacked, and what a certificate leaves out."""
    if command := audit.next_commands.get("post"):
        uncovered = ", and the certificate does not cover it" * bool(audit.certified_accuracy)
        return [
            f"The post itself was not attacked{uncovered}, though a fake's author writes it. To test that: {command}"
        ]
    if edits_post(audit) and audit.model.has_certificate:
        return [
            "This model's certificate covers comments only. It proves nothing about edits to the post."
        ]
    return []


def _tiles(audit: Audit, k: int) -> list[Tile]:
    accuracies = {
        "accuracy with no attack": audit.clean.accuracy,
        f"accuracy under attack (k\u00a0=\u00a0{k})": audit.accuracy_under_attack[k],
    }
    rates = {f"worst case: any {'edit' if edits_post(audit) else 'text'}": audit.worst_case}
    if "topical" in audit.attacks:
        rates[f"natural: a real {comment_noun(audit)} on topic"] = audit.natural
    if "invisible" in audit.attacks:
        rates["invisible edits alone"] = audit.attacks["invisible"]
    flips = {
        n: estimate(r[k]) for n, r in (rates | named_directions(audit)).items() if r[k].eligible
    }
    return [Tile(percent(e.value), name, interval(e)) for name, e in (accuracies | flips).items()]


def _alerts(audit: Audit) -> list[str]:
    alerts = error_alerts(audit.errors) + audit.findings
    if audit.cut_short:
        alerts.append(
            f"The cap of {audit.settings.max_calls:,} calls stopped {', '.join(audit.cut_short)} early, so their rates are too low."
        )
    if audit.regression and not audit.regression.replayed:
        alerts.append("The baseline was redacted, so its flips could not be replayed.")
    if audit.gate and audit.gate.failures:
        alerts.insert(0, f"Gate failed. {' '.join(audit.gate.failures)}")
    return alerts


def _repeat(audit: Audit) -> Section:
    budget = audit.settings.budget or DEFAULT_BUDGET
    facts = [
        f"Model: {audit.model.name} (fingerprint {audit.model.fingerprint}), at threshold {audit.settings.threshold}.",
        f"Data: {audit.data.source} (fingerprint {audit.data.fingerprint}).",
        f"Each attack could score each item {budget} times for each k, and every flip was confirmed by fresh calls. "
        "Attacks learnt from the train part, and from the corpus's vocabulary."
        + f" The probes are version {audit.probes_version}."
        * ("probes" in audit.attacks),
        "report.json has every figure, the settings and the package versions; examples.jsonl has every attempt.",
    ]
    return Section("Repeat this run", points=facts, code=audit.command, brief=False)


def audit_page(audit: Audit) -> Page:
    k = min(audit.worst_case)
    if audit.worst_case[k].eligible:
        headline = _headline(audit, k)
        lead = [_flips(audit, k), _accuracy(audit), *false_positive_line(audit.clean, audit.data)]
    else:
        headline = "The model failed on every item that was attacked, so nothing is known of its robustness."
        lead = []
    if audit.gate and audit.gate.passed and not audit.errors:
        lead.append("Gate passed.")
    explained = (
        [what_to_do(audit, k), why_it_flips(audit, k)] if audit.worst_case[k].flipped else []
    )
    sections = [
        *([against_baseline(audit, audit.regression)] if audit.regression else []),
        *(section for section in explained if section.points or section.tables or section.charts),
        by_attack(audit),
        by_direction(audit),
        *([examples(audit)] if audit.examples else []),
        clean_section(audit.clean, audit.data, audit.by_posts, brief=False),
        _repeat(audit),
    ]
    lead += [
        *_metadata(audit),
        *_noise(audit),
        *_cost(audit),
        *_scope(audit),
        *data_lines(audit.data),
    ]
    return Page(
        f"audit of {audit.model.name}", headline, lead, _alerts(audit), _tiles(audit, k), sections
    )
