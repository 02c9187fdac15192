"""Results as pages. A page is described once, and rendered as HTML, Markdown or terminal text."""

from pkgutil import resolve_name

from gullible.report.page import Page

# A result's class name -> the function that describes it, imported on use.
PAGES = {
    "Audit": "gullible.report.audit:audit_page",
    "Cost": "gullible.report.audit:cost_page",
    "Comparison": "gullible.report.pages.comparison:comparison_page",
    "Hardening": "gullible.report.pages.hardening:hardening_page",
    "HardeningCost": "gullible.report.pages.hardening:cost_page",
    "Description": "gullible.report.pages.data:data_page",
    "Evaluation": "gullible.report.pages.results:evaluation_page",
    "Trained": "gullible.report.pages.scores:training_page",
    "Predictions": "gullible.report.pages.scores:predictions_page",
    "Served": "gullible.report.pages.scores:served_page",
    "NoiseStudy": "gullible.report.pages.noise:noise_page",
    "LabelReview": "gullible.report.pages.labels:labels_page",
    "Corrections": "gullible.report.pages.labels:corrections_page",
    "Reproduction": "gullible.report.pages.papers:reproduction_page",
    "Review": "gullible.report.pages.papers:review_page",
    "Structure": "gullible.report.pages.papers:structure_page",
}


def describe(result: object) -> Page:
    return resolve_name(PAGES[type(result).__name__])(result)
