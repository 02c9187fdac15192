"""The former names of `clean.py`."""

from gullible.studies.audit.clean import CleanRun as Baseline
from gullible.studies.audit.clean import run_clean as take_baseline

__all__ = ["Baseline", "take_baseline"]
