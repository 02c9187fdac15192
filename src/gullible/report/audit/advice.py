"""Why the model flips, and what to do about it."""

from collections.abc import Iterator

from gullible.report.audit.wording import comment_noun, edits_post, estimate, rate_cell
from gullible.report.page import Section, cut, percent, points
from gullible.studies.audit.causes import SHORT
from gullible.studies.audit.result import Audit, Rate
from gullible.studies.figures import Cell, Chart, Series, Table

_TELLING = 2  # a rate is worth advice if it is this many times another


def _percent(rate: Rate) -> str:
    return percent(rate.rate or 0)


def _tables(audit: Audit, k: int) -> Iterator[Table]:
    causes, names, noun = audit.causes, audit.data.words, comment_noun(audit)
    flipped = {"real": audit.directions["fake_to_real"], "fake": audit.directions["real_to_fake"]}
    words: list[list[Cell]] = [
        [
            names[target],
            ", ".join(
                f"{cut(w, 30)} ({n / flipped[target][k].flipped:.0%})" for w, n in own.items()
            ),
        ]
        for target, own in causes.words.items()
        if own
    ]
    if words:
        how = (
            "appended or replaced"
            if edits_post(audit)
            else f"in the shortest {noun} that flipped it"
        )
        note = f"Each with the share of flipped items for which it was {how}. Only words that are far commoner there than in the data are named."
        yield Table("Words behind most flips", ["towards", "words"], words, note)
    if causes.comments:
        total = audit.worst_case[k].flipped
        rows: list[list[Cell]] = [
            [cut(text, 120), percent(n / total)] for text, n in causes.comments.items()
        ]
        yield Table(
            f"{noun.capitalize()}s behind most flips", [noun, "share of flipped items"], rows
        )
    if causes.slices:
        rows = [
            [cut(name, 60), rate.eligible, rate_cell(rate)] for name, rate in causes.slices.items()
        ]
        yield Table(
            f"By {causes.sliced_by}, the weakest first",
            [causes.sliced_by, "items", "flip rate"],
            rows,
        )


def _charts(audit: Audit) -> Iterator[Chart]:
    noun = comment_noun(audit)
    lengths = {f"{length:,}": rate for length, rate in audit.causes.by_length.items()}
    for title, axis, rates in [
        (f"By the planted {noun}'s length (lower bounds)", "characters, at most", lengths),
        (f"By the real {noun}s already there", f"real {noun}s", audit.by_comments),
    ]:
        if len(rates) > 2:
            series = Series("", list(rates), list(map(estimate, rates.values())))
            yield Chart(title, axis, "flip rate", [series])


def why_it_flips(audit: Audit, k: int) -> Section:
    text, noun = [f"From this run's flips at k = {k}."], comment_noun(audit)
    if window := audit.causes.window:
        unread = "newest" if window == "oldest" else "oldest"
        text.append(
            f"Of a long thread, the model reads only the {window} {noun}s: removing the {unread} quarter changed no score. "
            f"So a planted {noun} at that end also pushes real ones out of its view."
        )
    return Section("Why it flips", text, list(_tables(audit, k)), list(_charts(audit)), brief=False)


def _against_comments(audit: Audit, k: int) -> Iterator[str]:
    noun, commands, worst = comment_noun(audit), audit.next_commands, audit.worst_case[k]
    if not audit.model.has_certificate:
        yield f"Harden it, for a proof that covers {noun}s which no audit has thought of: {commands['harden']}"
    if (bare := audit.without_comments) and bare.gain.low <= 0:
        yield (
            f"Or give the model no {noun}s. None could then flip it, and its accuracy would be {percent(bare.accuracy.value)} "
            f"in place of {percent(audit.clean.accuracy.value)}: reading them is worth {points(bare.gain)}."
        )
    short = audit.causes.by_length.get(SHORT)
    if short and short.high < (worst.rate or 0):
        yield (
            f"Cut {noun}s to {SHORT} characters. Those that short flipped {_percent(short)} here, against {_percent(worst)}; "
            f"an adversary who must be brief will do better than that, so measure it: {commands['short']}"
        )
    if len(audit.positions) == 2 and not audit.cut_short:
        first, last = (audit.positions[place][k] for place in ("first", "last"))
        if last.flipped > _TELLING * first.flipped:
            yield (
                f"Give the model a thread's oldest {noun}s, not its newest. Anyone can come last, which flips {_percent(last)}; "
                f"coming first flips {_percent(first)}."
            )
        elif first.flipped > _TELLING * last.flipped:
            yield (
                f"Vet a thread's first {noun}s. Coming first flips {_percent(first)}, and coming last {_percent(last)}."
            )


def _against_edits(audit: Audit, k: int) -> Iterator[str]:
    visible = audit.causes.visible
    if "invisible" in audit.attacks and audit.attacks["invisible"][k].flipped:
        left = f" Visible edits alone flip {_percent(visible)}." if visible else ""
        yield f"Normalise the text, which undoes invisible edits.{left} Run: {audit.next_commands['normalise']}"
    if visible and visible.flipped:
        yield (
            "Train on misspelt and padded copies of your train items, and cap the weight of any one word. "
            "No certificate covers such edits, so audit again afterwards."
        )


def what_to_do(audit: Audit, k: int) -> Section:
    advise = _against_edits if edits_post(audit) else _against_comments
    return Section("What to do", points=list(advise(audit, k)))
