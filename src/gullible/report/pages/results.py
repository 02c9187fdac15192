"""The page of `evaluate`: the results table, and the tests against the best detector."""

from collections.abc import Iterator

from gullible.report.page import Page, Section, count, error_alerts, listed, share
from gullible.report.pages.scores import clean_section, data_lines, false_positive_line
from gullible.studies.figures import Cell, Chart, Series, Table
from gullible.studies.results.experiment import Evaluation

_NAMES = {"accuracy": "accuracy", "macro_f1": "macro-F1", "auc": "AUC"}
_LEVEL = 0.05


def _shortened(name: str) -> str:
    """For an axis. Transformers' names differ at both ends."""
    return name if len(name) <= 30 else f"{name[:8]}\u2026{name[-21:]}"


def _results(result: Evaluation, brief: bool) -> Section:
    rows, seeds = result.detectors.values(), len(result.seeds)
    columns = {shown: [getattr(r.measures, key) for r in rows] for key, shown in _NAMES.items()}
    over = f"Means of {seeds} seeds, with" if seeds > 1 else "With"
    note = f"{over} 95% intervals, on {count(result.scores.items, 'test item')}."
    if k := result.under_attack:
        columns["accuracy under attack"] = [row.accuracy_under_attack for row in rows]
        edits = result.data.kind == "article"
        note += (
            f" Under attack: the worst case of the default audit, with {count(k, 'edited word' if edits else 'planted comment')},"
            f" on {count(result.attacked_items, 'item')}."
        )
        note += (
            "" if edits else " A detector that reads no comments keeps its accuracy on those items."
        )
    names = list(result.detectors)
    cells = [list(row) for row in zip(names, *columns.values(), strict=True)]
    drawn = {name: own for name, own in columns.items() if name != "AUC" and None not in own}
    series = [Series(name, list(map(_shortened, names)), own) for name, own in drawn.items()]
    return Section(
        "Results",
        tables=[Table("", ["detector", *columns], cells, note)],
        charts=[Chart("Results", "", "", series, "bars")],
        brief=brief,
    )


def _by_class(result: Evaluation) -> Section:
    rows: list[list[Cell]] = [
        [name, result.data.words[label], own.precision, own.recall, own.f1, own.items]
        for name, row in result.detectors.items()
        for label, own in row.measures.classes.items()
    ]
    columns = ["detector", "class", "precision", "recall", "F1", "items"]
    return Section("By class", tables=[Table("", columns, rows)])


def _against_best(result: Evaluation) -> Section:
    rows: list[list[Cell]] = [
        [name, _NAMES[key], own.change, own.p]
        for name, row in result.detectors.items()
        for key, own in row.against_best.items()
    ]
    note = (
        f"Each figure minus that of {result.model}, on the same items, with a 95% interval. p is from a "
        "two-sided paired permutation test, with Holm's correction over all pairs of detectors."
    )
    columns = ["detector", "measure", "difference", "p"]
    return Section("Against the best", tables=[Table("", columns, rows, note)])


def _by_seed(result: Evaluation) -> Section:
    rows: list[list[Cell]] = [
        [name, str(seed), *figures]
        for name, row in result.detectors.items()
        for seed, *figures in zip(result.seeds, *row.measures.by_seed.values(), strict=True)
    ]
    table = Table("", ["detector", "seed", *_NAMES.values()], rows)
    return Section("By seed", tables=[table], brief=False)


def _standing(result: Evaluation) -> Iterator[str]:
    tests = {name: row.against_best for name, row in result.detectors.items() if row.against_best}
    if behind := [name for name, own in tests.items() if own["macro_f1"].p < _LEVEL]:
        yield f"It is ahead of {listed(behind)} (p < {_LEVEL})."
    if level := [name for name in tests if name not in behind]:
        yield f"Its lead over {listed(level)} is not significant on these items."


def evaluation_page(result: Evaluation) -> Page:
    scores, data, best = result.scores, result.data, result.detectors[result.model].measures
    several, repeated = len(result.detectors) > 1, len(result.seeds) > 1
    tested, single = count(scores.items, "test item"), not (several or repeated)
    headline = f"{result.model} is right on {share(best.accuracy)} of {tested}."
    lead = list(_standing(result))
    sections = [_results(result, brief=not single or bool(result.under_attack))]
    if result.under_attack and result.attacked_items < scores.items:
        sampled = count(result.attacked_items, "item")
        lead.append(f"Accuracy under attack is on a sample of {sampled}, unlike the other figures.")
    if single:
        lead += false_positive_line(scores, data)
        sections.append(clean_section(scores, data, result.by_posts, brief=True))
    sections.append(_by_class(result))
    if several:
        headline = f"{result.model} has the highest macro-F1, {best.macro_f1}, on {tested}."
        sections.append(_against_best(result))
    if repeated:
        sections.append(_by_seed(result))
    alerts = error_alerts(result.errors) + [
        f"{name} has no accuracy under attack. {row.not_attacked}"
        for name, row in result.detectors.items()
        if row.not_attacked
    ]
    return Page("evaluation", headline, lead, alerts, sections=sections, notes=data_lines(data))
