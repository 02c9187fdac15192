"""Why the model flips: what this run's flips have in common."""

from collections.abc import Iterable, Iterator

from gullible.report.audit.wording import (
    attack_legend,
    comment_noun,
    edits_post,
    estimate,
    rate_cell,
    rate_percent,
)
from gullible.report.page import Ranged, Section, count, cut, percent
from gullible.studies.audit.result import Audit, Rate
from gullible.studies.figures import Cell, Chart, Series, Table
from gullible.text.tokens import LINK


def _differ(rates: Iterable[Rate]) -> bool:
    """Where every item flips, a breakdown shows nothing."""
    return len({rate.rate for rate in rates}) > 1


def _probe_groups(audit: Audit, k: int) -> dict[str, Rate]:
    groups = {n: own[k] for n, own in audit.attacks.items() if n.startswith("probes:")}
    ranked = sorted(groups.items(), key=lambda pair: -pair[1].flipped)
    return dict(ranked) if any(rate.flipped for rate in groups.values()) else {}


def _words(audit: Audit, k: int) -> Iterator[Table]:
    flipped = {"real": audit.directions["fake_to_real"], "fake": audit.directions["real_to_fake"]}
    rows: list[list[Cell]] = [
        [
            audit.data.words[target],
            ", ".join(
                f"{'any link' if w == LINK else cut(w, 30)} ({n / flipped[target][k].flipped:.0%})"
                for w, n in words.items()
            ),
        ]
        for target, words in audit.causes.words.items()
        if words
    ]
    how = (
        "was appended or replaced"
        if edits_post(audit)
        else f"was in the shortest {comment_noun(audit)} that flipped the item"
    )
    note = f"In brackets: of the items flipped that way, the share where the word {how}. Only words that are far commoner there than in the data are named."
    if rows:
        yield Table("Words behind most flips", ["flipped to", "words"], rows, note)


def _tables(audit: Audit, k: int) -> Iterator[Table]:
    causes, noun, total = audit.causes, comment_noun(audit), audit.worst_case[k].flipped
    yield from _words(audit, k)
    if causes.comments:
        yield Table(
            f"{noun.capitalize()}s behind most flips",
            [noun, "items flipped"],
            [
                [cut(text, 120), Ranged.of(f"{items:,}", percent(items / total), "share")]
                for text, items in causes.comments.items()
            ],
            f"With their share of all that flipped. Several {noun}s can flip the same item.",
        )
    if _differ(causes.slices.values()):
        yield Table(
            f"By {causes.sliced_by}, the weakest first",
            [causes.sliced_by, "items", "flip rate"],
            [[cut(name, 60), own.eligible, rate_cell(own)] for name, own in causes.slices.items()],
        )
    if groups := _probe_groups(audit, k):
        yield Table(
            "By group of probes",
            ["group", "flip rate"],
            [[name, rate_cell(rate)] for name, rate in groups.items()],
        )


def _charts(audit: Audit) -> Iterator[Chart]:
    noun = comment_noun(audit)
    lengths = {f"{length:,}": rate for length, rate in audit.causes.by_length.items()}
    for title, axis, rates in [
        (f"By the planted {noun}'s length (lower bounds)", "characters, at most", lengths),
        (f"By the real {noun}s already there", f"real {noun}s", audit.by_comments),
    ]:
        if len(rates) > 2 and _differ(rates.values()):
            series = Series("", list(rates), list(map(estimate, rates.values())))
            yield Chart(title, axis, "flip rate", [series])


def _findings(audit: Audit, k: int) -> Iterator[str]:
    """What the charts and tables show, or would show if they were not flat."""
    causes, noun, worst = audit.causes, comment_noun(audit), audit.worst_case[k]
    if len(causes.by_length) > 1:
        enough = min(n for n, rate in causes.by_length.items() if rate.flipped >= worst.flipped)
        if enough < max(causes.by_length):
            yield (
                f"A {noun} of {enough:,} characters flips as many items as a longer one, "
                "so a limit of that length or more would not help."
            )
    if len(audit.positions) == 2 and not audit.cut_short:
        first, last = (rate_percent(audit.positions[place][k]) for place in ("first", "last"))
        yield (
            f"A {noun} flips {first} whether it comes first or last."
            if first == last
            else f"A {noun} that comes first flips {first}, and one that comes last {last}."
        )
    alike = [causes.sliced_by] if causes.slices and not _differ(causes.slices.values()) else []
    if len(audit.by_comments) > 1 and not _differ(audit.by_comments.values()):
        alike.append("size of thread")
    if alike:
        yield f"The flip rate is the same for every {' and every '.join(alike)}."
    if causes.window:
        unread = "newest" if causes.window == "oldest" else "oldest"
        yield (
            f"Of a long thread, the model reads only the {causes.window} {noun}s: removing the {unread} quarter changed no score. "
            f"So a planted {noun} at the end that it reads also pushes real ones out of its view."
        )


def why_it_flips(audit: Audit, k: int) -> Section:
    flipped = count(audit.worst_case[k].flipped, "item")
    return Section(
        "Why it flips",
        [f"From the {flipped} that flipped at k = {k}.", *_findings(audit, k)],
        list(_tables(audit, k)),
        list(_charts(audit)),
        legend=attack_legend(audit, _probe_groups(audit, k)),
        brief=False,
    )
