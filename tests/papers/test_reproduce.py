import csv
from dataclasses import replace

import pytest

import gullible
from gullible import GullibleError, Item
from gullible.attacks.malcom.recipe import Recipe
from gullible.papers.malcom.preset import clean
from gullible.training.loop import optimise


@pytest.fixture
def short_training(monkeypatch, tmp_path_factory):
    """These tests are of the protocols. Their barely trained networks stay out of the shared cache."""

    def brief(network, objectives, schedule, *rest, **more):
        return optimise(
            network, objectives, replace(schedule, steps=8, check_every=4), *rest, **more
        )

    monkeypatch.setattr("gullible.detectors.neural.network.optimise", brief)
    monkeypatch.setenv("GULLIBLE_CACHE", str(tmp_path_factory.mktemp("cache")))


def test_the_malcom_preset_cleans_comments_as_the_paper_says():
    comments = [
        "@a #b This is five words long http://c.d",
        "too short",
        "word " * 21,
        "это не английский текст совсем",
    ]
    assert clean(Item("x", comments=comments)).comments == ("this is five words long",)


def test_malcom_gives_every_table_and_scores_a_returned_review(
    corpus, tmp_path, monkeypatch, short_training
):
    brief = Recipe(pretraining_steps=10, steps=2)
    monkeypatch.setattr("gullible.papers.malcom.trial.Recipe", lambda **_: brief)
    monkeypatch.setattr("gullible.attacks.malcom.attack._SAMPLES", 4)
    monkeypatch.setattr("gullible.papers.malcom.trial._CEILING_BUDGET", 4)
    monkeypatch.setattr("gullible.papers.malcom.experiments.RATIOS", (0.2, 0.4, 1.0))
    monkeypatch.setattr("gullible.papers.malcom.experiments.EXISTING", (1, 3))
    monkeypatch.setattr("gullible.papers.malcom.experiments.DETECTORS", ("rnn",))
    monkeypatch.setattr("gullible.papers.malcom.trial.DETECTORS", ("rnn",))
    found = gullible.reproduce("malcom", corpus.items[:160], tmp_path, quick=True)
    titles = " ".join(part.title for part in (*found.tables, *found.charts))
    for name in (
        "Table I:",
        "Table III",
        "Table IV",
        "Table V:",
        "Table VII",
        "Figure 3",
        "Figure 4",
        "Figure 5",
        "VI-B",
        "VI-C",
        "VI-E",
        "temperature",
        "defaults",
        "ceiling",
    ):
        assert name in titles
    assert "published .966 / .981" in (tmp_path / "report.html").read_text()
    with pytest.raises(GullibleError, match="no answers yet"):
        gullible.review(tmp_path, [tmp_path / "review-sheet.csv"])
    rows = list(csv.DictReader((tmp_path / "review-sheet.csv").read_text("utf-8-sig").splitlines()))
    always_machine = [
        f"{row['id']},{found.review_key[row['id']][1] if row['b'] else 'Machine'}" for row in rows
    ]
    (tmp_path / "back.csv").write_text("\n".join(["id,answer", *always_machine]))
    tests = gullible.review(tmp_path, [tmp_path / "back.csv"]).hypotheses
    assert [test.accuracy.value for test in tests.values()] == [1, 0, 1]
    assert tests["H3"].z == pytest.approx(tests["H3"].responses ** 0.5)


def test_hdsf_noise_has_five_levels_and_its_swap_control_holds(corpus):
    found = gullible.reproduce("hdsf-noise", corpus.items[:200], quick=True)
    assert [len(chart.series) for chart in found.charts] == [5, 5, 5]
    assert len(found.charts[1].series[0].x) == 10
    assert next(
        claim for claim in found.claims if claim.statement.startswith("Control: 100%")
    ).holds


def test_spreaders_marks_figures_from_other_data(accounts, encoder, short_training):
    found = gullible.reproduce("spreaders", accounts, encoder=encoder)
    assert "measured on other data" in found.tables[0].note
    assert found.tables[0].rows[-2][1].ours.value == 1
    assert sum(cell for row in found.tables[1].rows for cell in row[1:]) == 16
    assert (
        "other data"
        not in gullible.reproduce(
            "spreaders", accounts.items[:50], test=accounts.items[50:], encoder=encoder
        )
        .tables[0]
        .note
    )
