"""Tables and charts as files: users' text stays text, and the run folder knows them as its own."""

import csv
import io
import json
import shutil
import subprocess

import pytest
import toys
from defusedxml import ElementTree
from markdown_it import MarkdownIt

import gullible
from gullible import GullibleError
from gullible.report.exports import exported
from gullible.report.latex import latex_text
from gullible.report.page import Page, Section, share
from gullible.stats import Estimate
from gullible.studies.figures import Chart, Series, Table, WithPublished

HOSTILE = [
    "=cmd|'/c calc'!A1",
    "[a](b) *c* <script>d</script> `e` | f",
    r"\input{secret} ^^5cend 100% $x_1$ #1 & ~ } {",
    '*[x] -- ?` "q"\n\nnext\x00\x1b[31m\u202e \ud800\uffff',
    "\u8c23\u8a00 \u0441\u043b\u0443\u0445 \U0001f600",
    "".join(map(chr, range(0x20, 0x250))),
    "long " * 5000,
]
FIGURE = Estimate(0.5, 0.25, 0.75)


@pytest.fixture(scope="module")
def files():
    rows = [[text, FIGURE] for text in HOSTILE]
    mixed = [[WithPublished(FIGURE, ".9"), share(FIGURE)], [None, 1234]]
    chart = Chart("../Bars", "", "", [Series("s", HOSTILE, [FIGURE] * len(HOSTILE))], "bars")
    tables = [Table("", HOSTILE[:2], rows, HOSTILE[2]), Table("../All", ["a", "a"], mixed)]
    return exported(Page("", "", sections=[Section("All", tables=tables, charts=[chart])]))


def test_names_are_plain_and_distinct(files):
    tables = {f"tables/all-{n}.{kind}" for n in (2, 3) for kind in ("csv", "md", "tex")}
    assert set(files) == tables | {"tables/all.tex", "charts/bars.svg"}


def test_csv_holds_numbers_and_no_formula(files):
    first, second = (
        list(csv.reader(io.StringIO(files[f"tables/all-{n}.csv"].decode("utf-8-sig"))))
        for n in (2, 3)
    )
    assert first[0][0] == first[1][0] == "'" + HOSTILE[0]
    assert first[2] == [HOSTILE[1], "0.5", "0.25", "0.75"]
    assert second == [
        ["a", "a low", "a high", "a published", "a", "a interval"],
        ["0.5", "0.25", "0.75", ".9", "50.0%", "25.0% to 75.0%"],
        ["", "", "", "", "1234", ""],
    ]


def test_markdown_and_svg_hold_no_markup_of_the_users(files):
    html = MarkdownIt().enable("table").render(files["tables/all-2.md"].decode())
    tags = {
        element.tag
        for element in ElementTree.fromstring(f"<x>{html}</x>".replace("\uffff", "")).iter()
    }
    assert tags == set("x p strong table thead tbody tr th td".split())
    assert html.count("<td>") == 2 * len(HOSTILE)
    drawing = ElementTree.fromstring(files["charts/bars.svg"])
    assert "<script>d</script>" in "".join(drawing.itertext())


def test_latex_text():
    assert latex_text(r"\end{a} 5% é 谣") == r"\textbackslash{}end\{a\} 5\% é \unicodeor{谣}{8C23}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs a TeX engine")
def test_the_latex_compiles(files, corpus, tmp_path):
    gullible.evaluate(corpus, tmp_path, model=toys.reads_all)
    (tmp_path / "hostile.tex").write_bytes(files["tables/all-2.tex"])
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\begin{document}\input{hostile}\input{tables/results}\end{document}"
    )
    for name in ("paper.tex", "tables/all.tex"):
        command = ["pdflatex", "-halt-on-error", "-no-shell-escape", name]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
        assert done.returncode == 0, done.stdout[-1500:]


def test_the_run_folder_owns_its_exports_and_nothing_else(corpus, tmp_path):
    def held():
        return {p.relative_to(tmp_path).as_posix() for p in tmp_path.rglob("*") if p.is_file()}

    def audit(model=toys.reads_all, **options):
        gullible.audit(corpus, tmp_path, model=model, attacks="random", k=1, limit=20, **options)

    gullible.evaluate(corpus, tmp_path, model=toys.reads_all)
    listed = json.loads((tmp_path / "report.json").read_text())["files"]
    assert held() == {*listed, "report.json"} > {"tables/results.md", "charts/results.svg"}
    (tmp_path / "tables/results.tex").write_text("edited")
    with pytest.raises(GullibleError, match=r"results\.tex was changed"):
        gullible.evaluate(corpus, tmp_path, model=toys.reads_all)
    with pytest.raises(GullibleError, match="failed on every item"):
        audit(lambda items: 1 / 0, force=True)
    assert {name for name in held() if name[0] != "."} == {"tables/results.tex"}
    audit(force=True)
    listed = json.loads((tmp_path / "report.json").read_text())["files"]
    assert held() == {*listed, "report.json", "tables/results.tex"}
    assert (tmp_path / "tables/results.tex").read_text() == "edited"


def test_exports_are_never_written_through_a_link(corpus, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/tables").symlink_to(tmp_path)
    with pytest.raises(GullibleError, match="in the way"):
        gullible.evaluate(corpus, tmp_path / "run", model=toys.reads_all, force=True)
