"""Results as pages. A page is described once, and rendered as HTML or as terminal text."""

from pkgutil import resolve_name

from gullible.report.page import Page

# A result's class name -> the function that describes it, imported on use.
PAGES = {
    "Audit": "gullible.report.audit:audit_page",
    "Cost": "gullible.report.audit:cost_page",
    "Comparison": "gullible.report.comparison:comparison_page",
    "Hardening": "gullible.report.hardening:hardening_page",
    "HardeningCost": "gullible.report.hardening:cost_page",
    "Description": "gullible.report.data:data_page",
    "Evaluation": "gullible.report.results:evaluation_page",
    "Trained": "gullible.report.scores:training_page",
    "Predictions": "gullible.report.scores:predictions_page",
    "Served": "gullible.report.scores:served_page",
    "NoiseStudy": "gullible.report.noise:noise_page",
    "LabelReview": "gullible.report.labels:labels_page",
    "Corrections": "gullible.report.labels:corrections_page",
    "Reproduction": "gullible.report.papers:reproduction_page",
    "Review": "gullible.report.papers:review_page",
    "Structure": "gullible.report.papers:structure_page",
}


def describe(result: object) -> Page:
    return resolve_name(PAGES[type(result).__name__])(result)
