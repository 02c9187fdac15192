"""Each paper's tables and figures, ours beside the published ones."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from gullible.errors import GullibleError

if TYPE_CHECKING:
    from gullible.studies.reproduce.result import Reproduction, Request

PAPERS = {
    "malcom": "gullible.studies.reproduce.malcom:reproduce",
    "hdsf-noise": "gullible.studies.reproduce.hdsf_noise:reproduce",
    "spreaders": "gullible.studies.reproduce.spreaders:reproduce",
}


def paper_function(paper: str) -> "Callable[[Request], Reproduction]":
    if paper not in PAPERS:
        raise GullibleError(f"The papers are {', '.join(PAPERS)}, not {paper!r}.")
    return resolve_name(PAPERS[paper])
