import csv
import os
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import openpyxl
import pytest
import toys

import gullible
from gullible.corpus.item import Corpus
from gullible.corpus.writers.export import export

NASTY = '<script>document.title="run"</script><img src=x onerror=alert(1)> {{ 7*7 }} [bold]$\\x$ \x1b[31m\x07'


@pytest.fixture(scope="module")
def nasty(corpus):
    return Corpus(
        [
            replace(i, id=f"=1+{n}", text=i.text + NASTY, comments=[c + NASTY for c in i.comments])
            for n, i in enumerate(corpus.items)
        ]
    )


class Elements(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [
            value
            for name, value in attributes
            if name.endswith(("src", "href")) and not value.startswith("#")
        ]

    def handle_data(self, data):
        self.text += data


def as_rendered(report, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("no Chromium on the PATH")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --dump-dom".split()
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *flags, f"--user-data-dir={tmp_path / 'profile'}", report.as_uri()]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout


@pytest.mark.parametrize("in_browser", [False, True])
def test_the_report_is_whole_and_users_text_is_text(nasty, tmp_path, in_browser):
    with (tmp_path / "c.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("group", "comment"), ("</text><script>$\\x$", "I doubt it")])
    gullible.audit(
        nasty, tmp_path / "run", model=toys.reads_all, attacks="search", comments=tmp_path / "c.csv"
    )
    report = tmp_path / "run/report.html"
    page = Elements(as_rendered(report, tmp_path) if in_browser else report.read_text())
    assert not {"script", "img"} & set(page.tags) and not page.links
    assert {"svg", "mark", "pre"} < set(page.tags)
    assert '<script>document.title="run"</script>' in page.text and "{{ 7*7 }}" in page.text
    assert "One planted comment overturns" in page.text


def test_formulas_and_escapes_stay_text_in_sheets_and_on_the_terminal(nasty, cli, tmp_path):
    export(
        Corpus([replace(item, text="=" + NASTY + item.text) for item in nasty.items]),
        tmp_path / "d.jsonl",
    )
    said = cli("labels", "d.jsonl", "--out", "s.csv") + cli("labels", "d.jsonl", "--out", "s.xlsx")
    (tmp_path / "bad.jsonl").write_text(
        '{"text": "a", "label": "\\u001b[2J0"}\n{"text": "b", "label": "\\u009b1"}'
    )
    assert not {"\x1b", "\x9b", "\x07"} & set(
        said + cli("data", "bad.jsonl", code=2) + (tmp_path / "s.csv").read_text("utf-8-sig")
    )
    assert all(
        row["id"].startswith("'=") and row["text"].startswith("'=")
        for row in csv.DictReader((tmp_path / "s.csv").read_text("utf-8-sig").splitlines())
    )
    cells = next(openpyxl.load_workbook(tmp_path / "s.xlsx").active.iter_rows(min_row=2))
    assert (cells[0].value[:3], cells[0].data_type, cells[4].data_type) == ("=1+", "s", "s")
    for sheet in ("s.csv", "s.xlsx"):
        assert (
            cli("labels", "d.jsonl", "--apply", sheet, "--out", f"{sheet}.jsonl", "--json")[
                "changed"
            ]
            == 0
        )


def test_a_redacted_run_holds_none_of_the_text(corpus, split, tmp_path):
    def blabs(items):
        if split.test[0].id in {item.id for item in items}:
            raise ValueError(split.test[0].text)
        return toys.reads_all(items)

    for name, model in {"ours": None, "theirs": blabs}.items():
        brief = {"k": 3, "budget": 4, "max_length": 140}
        found = gullible.audit(corpus, tmp_path / name, model=model, redact=True, **brief)
        assert found.worst_case[3].flipped
    written = (
        b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
        .decode()
        .lower()
    )
    assert not [
        word
        for word in (
            "quillhaven",
            "harbour",
            "hoaxes",
            "museum",
            "granary",
            split.test[0].text.lower(),
        )
        if word in written
    ]


def test_results_show_in_a_notebook_and_as_a_frame(corpus):
    found = gullible.audit(corpus, model=toys.reads_all, attacks="random", k=1)
    assert Elements(found._repr_html_()).tags == ["iframe"]
    assert found.to_frame()["flipped"].sum() == found.worst_case[1].flipped
    assert gullible.evaluate(corpus, model=toys.reads_all).to_frame()["scores.items"].to_list() == [
        400
    ]
