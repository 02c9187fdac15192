"""The audit report: first what to know, then the evidence."""

from gullible.report.audit.cost import cost_page
from gullible.report.audit.overview import audit_page

__all__ = ["audit_page", "cost_page"]
