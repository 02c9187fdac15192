"""Pages for training, predicting and serving, and the clean scores that other pages share."""

from gullible.detectors.certificate import JOINED_COMMENTS
from gullible.report.page import Page, Section, count, error_alerts, percent, share
from gullible.stats import Estimate
from gullible.studies.data_summary import DataSummary
from gullible.studies.evaluate import Scores, Trained
from gullible.studies.figures import Cell, Chart, Series, Table
from gullible.studies.predict import Predictions, Served


def data_lines(data: DataSummary) -> list[str]:
    unchecked = "Overlap with the model's training data is unchecked. Give --trained-on FILE to leave those items out."
    return [f"Split: {data.split}.", *([] if data.overlap_checked else [unchecked])]


def false_positive_line(scores: Scores, data: DataSummary) -> list[str]:
    if data.kind != "account":
        return []
    rate = scores.false_positive_rate
    return [
        f"Of every 100 ordinary accounts, about {100 * rate.value:.0f} are wrongly called {data.words['fake']} "
        f"({100 * rate.low:.0f} to {100 * rate.high:.0f}). A score is a reason to read an account, never a finding about a person."
    ]


def clean_section(
    scores: Scores, data: DataSummary, by_posts: dict[int, Estimate], brief: bool
) -> Section:
    measures: list[list[Cell]] = [
        ["accuracy", scores.accuracy, "verdicts that are right"],
        ["macro-F1", scores.macro_f1, "both classes weighed alike"],
        ["AUC", scores.auc, "ranking; 0.5 is chance"],
        [
            "false-positive rate",
            scores.false_positive_rate,
            f"{data.words['real']} called {data.words['fake']}",
        ],
        ["calibration error", scores.calibration_error, "gap between scores and outcomes"],
        ["Brier score", scores.brier, "squared error of the scores"],
    ]
    called = [f"called {data.words.get(name, name)}" for name in scores.confusion["fake"]]
    matrix: list[list[Cell]] = [
        [data.words[label], *row.values()] for label, row in scores.confusion.items()
    ]
    tables = [
        Table("", ["measure", "value (95% interval)", "meaning"], measures),
        Table("Confusion matrix", ["label", *called], matrix),
    ]
    curve = Chart(
        "Accuracy by posts seen",
        "posts",
        "accuracy",
        [Series("", list(by_posts), list(by_posts.values()))],
    )
    if by_posts:
        tables.append(
            Table(
                "Accuracy by posts seen",
                ["posts", "accuracy"],
                [list(point) for point in by_posts.items()],
            )
        )
    return Section("With no attack", tables=tables, charts=[curve] if by_posts else [], brief=brief)


def training_page(result: Trained) -> Page:
    lead = [f"Split: {result.data.split}."]
    if result.scores:
        lead = [
            f"Held-out accuracy: {share(result.scores.accuracy)}. Macro-F1: {result.scores.macro_f1}.",
            *lead,
        ]
        lead += false_positive_line(result.scores, result.data)
    if result.model.rule.least_posts:
        lead.append(
            f"With fewer than {count(result.model.rule.least_posts, 'distinct post')}, the verdict is unsure."
        )
    return Page(
        "training",
        f"Trained {result.detector}" + (f" into {result.out}." if result.out else "."),
        lead,
    )


def predictions_page(result: Predictions) -> Page:
    total = result.verdicts.total()
    verdicts = ", ".join(
        f"{size:,} {name} ({percent(size / total)})"
        for name, size in sorted(result.verdicts.items())
    )
    used = ", ".join(f"{number:,} {name}" for name, number in result.usage.items())
    alerts = error_alerts(result.errors)
    if result.uncertified["joined"]:
        alerts.append(JOINED_COMMENTS)
    where = f" into {result.out}" if result.out else ""
    return Page(
        "predictions",
        f"Scored {count(total, 'item')}{where}: {verdicts}.",
        [f"It took {used}."] if used else [],
        alerts=alerts,
    )


def served_page(result: Served) -> Page:
    return Page(
        "serving",
        f"Scored {count(result.items, 'item')} in {count(result.requests, 'request')} with {result.model}.",
        [f"It failed on {count(result.errors, 'item')}."] if result.errors else [],
    )
