"""Why the model flips: what this run's flips have in common."""

from collections.abc import Iterable, Iterator

from gullible.report.audit.wording import (
    attack_legend,
    comment_noun,
    edits_post,
    estimate,
    rate_cell,
)
from gullible.report.page import Section, cut, percent
from gullible.studies.audit.result import Audit, Rate
from gullible.studies.figures import Cell, Chart, Series, Table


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
                f"{cut(w, 30)} ({n / flipped[target][k].flipped:.0%})" for w, n in words.items()
            ),
        ]
        for target, words in audit.causes.words.items()
        if words
    ]
    how = (
        "appended or replaced"
        if edits_post(audit)
        else f"in the shortest {comment_noun(audit)} that flipped it"
    )
    note = f"Each with the share of flipped items for which it was {how}. Only words that are far commoner there than in the data are named."
    if rows:
        yield Table("Words behind most flips", ["towards", "words"], rows, note)


def _tables(audit: Audit, k: int) -> Iterator[Table]:
    causes, noun, total = audit.causes, comment_noun(audit), audit.worst_case[k].flipped
    yield from _words(audit, k)
    if causes.comments:
        yield Table(
            f"{noun.capitalize()}s behind most flips",
            [noun, "share of flipped items"],
            [[cut(text, 120), percent(items / total)] for text, items in causes.comments.items()],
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


def why_it_flips(audit: Audit, k: int) -> Section:
    causes, noun = audit.causes, comment_noun(audit)
    text = [f"From this run's flips at k = {k}."]
    if causes.slices and not _differ(causes.slices.values()):
        text.append(f"The flip rate is the same for every {causes.sliced_by}.")
    if len(causes.by_length) > 1 and not _differ(causes.by_length.values()):
        text.append(
            f"A {noun} of {min(causes.by_length):,} characters flips as many as a longer one."
        )
    if causes.window:
        unread = "newest" if causes.window == "oldest" else "oldest"
        text.append(
            f"Of a long thread, the model reads only the {causes.window} {noun}s: removing the {unread} quarter changed no score. "
            f"So a planted {noun} at the end that it reads also pushes real ones out of its view."
        )
    return Section(
        "Why it flips",
        [" ".join(text)],
        list(_tables(audit, k)),
        list(_charts(audit)),
        legend=attack_legend(audit, _probe_groups(audit, k)),
        brief=False,
    )
