import pytest


@pytest.fixture(autouse=True)
def no_charts(monkeypatch):
    """Drawing them takes longer than a small audit. `tests/report` looks at them."""
    monkeypatch.setattr("gullible.report.html.to_svg", lambda chart: "")
