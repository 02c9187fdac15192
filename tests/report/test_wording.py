"""A report never reads as safer than its evidence."""

import shlex
from dataclasses import replace
from types import SimpleNamespace

import pytest
import toys
from markdown_it import MarkdownIt
from matplotlib.figure import Figure

import gullible
from gullible.report import charts, describe
from gullible.report.audit.diff import word_diff
from gullible.report.markdown import to_markdown
from gullible.report.page import Page, Section, Step, share
from gullible.report.text import to_text
from gullible.stats import Estimate
from gullible.studies.audit.result import Gate, Rate
from gullible.studies.audit.summary import Tally
from gullible.studies.figures import Chart, Series, Table

NO_FLIPS = Rate(40, 0, 0.0, 0.0, 0.09)


@pytest.fixture(scope="module")
def audit(corpus):
    options = {"attacks": "search", "k": [1, 2, 3], "limit": 40, "max_flip_rate": 0.1}
    return gullible.audit(corpus, model=toys.reads_all, **options).result


def test_the_headline_takes_the_least_k_that_flips(audit):
    page = describe(replace(audit, worst_case=audit.worst_case | {1: NO_FLIPS}))
    assert page.headline.startswith(f"2 planted comments overturn {audit.worst_case[2].rate:.1%}")
    page = describe(replace(audit, worst_case=dict.fromkeys([1, 2, 3], NO_FLIPS)))
    assert page.headline.endswith("none of the model's correct verdicts with 3 planted comments.")


def test_a_weak_audit_says_so_and_the_gate_comes_last(audit):
    page = describe(audit)
    assert "left out compose and probes" in " ".join(page.alerts)
    assert to_text(page).endswith("\n- ".join(["Gate failed.", *audit.gate.failures]))


def test_lines_that_would_hide_each_other_are_one(audit):
    section = next(own for own in describe(audit).sections if own.title == "Flip rate by attack")
    assert [series.name for series in section.charts[1].series] == ["worst case = search", "random"]


def test_a_score_is_never_rounded_across_the_threshold(audit):
    item, flip = audit.examples[0]
    page = describe(replace(audit, examples=[(item, replace(flip, before=0.54, after=0.4972))]))
    [example] = [example for section in page.sections for example in section.examples]
    assert example.caption.endswith("from 0.54 to 0.497.")


def test_a_command_can_be_copied_and_a_figure_is_not_wrapped():
    command = shlex.join(["gullible", "audit", "a_b *c*.csv", "--model", "m.py:f", "```<b>"])
    figure = share(Estimate(1, 0.9, 1))
    table = Table("", list("abcdef"), [[figure] * 6])
    page = Page("", "", sections=[Section("Do", tables=[table], steps=[Step("Run it.", command)])])
    blocks = MarkdownIt().parse(to_markdown(page))
    assert [own.content for own in blocks if own.type == "code_block"] == [command + "\n"]
    assert f"$ {command}\n" in to_text(page) and to_text(page).count(figure) == 6


def test_a_passed_gate_names_its_limits(audit):
    page = describe(replace(audit, gate=Gate(True, [], {})))
    assert "Gate passed.\n- The flip rate is at most 10.0% in each direction" in to_text(page)


def test_a_redacted_report_says_so(audit):
    redacted = replace(audit, settings=replace(audit.settings, redact=True))
    assert "redacted" in to_markdown(describe(redacted))
    assert "redacted" not in to_markdown(describe(audit))


def test_no_flips_draw_no_chart(audit):
    none = dict.fromkeys([1, 2, 3], NO_FLIPS)
    robust = replace(
        audit,
        worst_case=none,
        attacks=dict.fromkeys(audit.attacks, none),
        directions=dict.fromkeys(audit.directions, none),
    )
    assert not [chart for section in describe(robust).sections for chart in section.charts]


def test_the_shortest_length_that_flips_everything_is_named(audit):
    worst = audit.worst_case[1]
    causes = replace(audit.causes, by_length={40: NO_FLIPS, 140: worst, 280: worst})
    assert "A comment of 140 characters flips as many" in repr(
        describe(replace(audit, causes=causes))
    )


def test_a_certified_model_is_told_how_many_verdicts_to_review(audit):
    certified = replace(
        audit,
        model=replace(audit.model, has_certificate=True),
        certified_accuracy=audit.accuracy_under_attack,
        items=[replace(item, certified_k=n // 3) for n, item in enumerate(audit.items)],
    )
    text = to_text(describe(certified))
    assert "That is 3 of these 40 items" in text and "gullible harden" not in text


def test_many_hidden_characters_do_not_bury_the_text():
    assert word_diff("dam", "d\u200bam")[1].text == "d[U+200B]am"
    assert word_diff("bridge", "\u200b".join("bridge"))[1].text == "\u00a4".join("bridge")


def test_equal_lines_of_a_crowded_chart_are_drawn_apart():
    series = [Series(name, [1, 2, 3], [Estimate(0.5, 0.4, 0.6)] * 3) for name in "abc"]
    axes = Figure().add_subplot()
    charts._lines(axes, Chart("", "", "", series))
    assert len({line.get_xdata()[0] for line in axes.lines}) == 3


def test_the_attack_that_flips_most_has_an_example(corpus, audit):
    items = corpus.items[:12]
    flip = replace(audit.examples[0][1], natural=False, k=1)
    attacks = ["random", "search", "probes", "copycat", "replay", *["compose"] * 7]
    flips = [
        replace(flip, id=item.id, attack=attack, added=["word " * (1 + place)])
        for place, (item, attack) in enumerate(zip(items, attacks, strict=True))
    ]
    examples = Tally(SimpleNamespace(items=items), flips, [1]).examples()
    assert [own.attack for _, own in examples] == ["compose", "random", "search", "probes"]
