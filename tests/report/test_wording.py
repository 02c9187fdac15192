"""A report never reads as safer than its evidence."""

import shlex
from dataclasses import replace

import pytest
import toys
from markdown_it import MarkdownIt

import gullible
from gullible.report import describe
from gullible.report.markdown import to_markdown
from gullible.report.page import Page, Section, Step, share
from gullible.report.text import to_text
from gullible.stats import Estimate
from gullible.studies.audit.result import Rate
from gullible.studies.figures import Table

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
