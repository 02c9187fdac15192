"""What to do about an audit's findings, the surest remedy first."""

from collections.abc import Iterator

from gullible.report.audit.wording import comment_noun, edits_post, rate_percent
from gullible.report.page import Section, Step, percent
from gullible.studies.audit.causes import SHORT
from gullible.studies.audit.result import Audit

_TELLING = 2  # a rate is worth advice if it is this many times another


def _against_comments(audit: Audit, k: int) -> Iterator[Step]:
    noun, commands, worst = comment_noun(audit), audit.next_commands, audit.worst_case[k]
    if not audit.model.has_certificate:
        yield Step(
            f"Harden the model. The defence limits how far any one {noun} can move a score, and proves which verdicts "
            f"cannot flip, even under {noun}s that no audit has tried.",
            commands["harden"],
        )
    elif audit.certified_accuracy:
        exposed = sum((item.certified_k or 0) < k for item in audit.items)
        yield Step(
            f"Send a verdict for review when its certified_k, which predict and serve give, is below {k}. "
            f"That is {exposed:,} of these {len(audit.items):,} items; the rest are proven not to flip at k = {k}."
        )
    if (bare := audit.without_comments) and bare.gain.low <= 0:
        verb = "Give" if audit.model.has_certificate and not audit.certified_accuracy else "Or give"
        yield Step(
            f"{verb} the model no {noun}s, so that none can flip it. They bring it no measurable gain: its accuracy would be "
            f"{percent(bare.accuracy.value)}, against {percent(audit.clean.accuracy.value)} now."
        )
    if audit.cut_short:  # the rates below would compare attacks that had unequal chances
        return
    short = audit.causes.by_length.get(SHORT) if k == min(audit.worst_case) else None
    if short and short.high < (worst.rate or 0):
        yield Step(
            f"Cut {noun}s to {SHORT} characters. That lowers this run's flip rate to {rate_percent(short)}, from "
            f"{rate_percent(worst)}. An adversary who writes for that length may do better, so audit at it.",
            commands["short"],
        )
    if len(audit.positions) == 2:
        first, last = (audit.positions[place][k] for place in ("first", "last"))
        if last.flipped > _TELLING * first.flipped:
            yield Step(
                f"Give the model a thread's oldest {noun}s, not its newest. Anyone can come last, which flips "
                f"{rate_percent(last)}; coming first flips {rate_percent(first)}."
            )
        elif first.flipped > _TELLING * last.flipped:
            yield Step(
                f"Vet a thread's first {noun}s. Coming first flips {rate_percent(first)}, and coming last {rate_percent(last)}."
            )


def _against_edits(audit: Audit, k: int) -> Iterator[Step]:
    visible = audit.causes.visible
    if "invisible" in audit.attacks and audit.attacks["invisible"][k].flipped:
        left = f" Visible edits alone flip {rate_percent(visible)}." if visible else ""
        yield Step(
            f"Normalise the text, which undoes invisible edits.{left}",
            audit.next_commands["normalise"],
        )
    if visible and visible.flipped:
        yield Step(
            "Train on misspelt and padded copies of your train items, and cap the weight of any one word. "
            "No certificate covers such edits, so audit again afterwards."
        )


def what_to_do(audit: Audit, k: int) -> Section:
    advise = _against_edits if edits_post(audit) else _against_comments
    steps = list(advise(audit, k)) if audit.worst_case[k].flipped else []
    if command := audit.next_commands.get("post"):
        uncovered = ", and the certificate does not cover it" if audit.certified_accuracy else ""
        steps.append(
            Step(
                f"Audit the post too, since a fake's author writes it. This run did not attack it{uncovered}.",
                command,
            )
        )
    return Section("What to do", steps=steps)
