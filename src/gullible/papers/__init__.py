"""Each paper's tables and figures, ours beside the published ones."""

from collections.abc import Callable
from pkgutil import resolve_name

from gullible.errors import GullibleError
lazy from gullible.papers.result import Reproduction, Request

PAPERS = {
    "malcom": "gullible.papers.malcom:reproduce",
    "hdsf-noise": "gullible.papers.hdsf_noise:reproduce",
    "spreaders": "gullible.papers.spreaders:reproduce",
}


def paper_function(paper: str) -> Callable[[Request], Reproduction]:
    if paper not in PAPERS:
        raise GullibleError(f"The papers are {', '.join(PAPERS)}, not {paper!r}.")
    return resolve_name(PAPERS[paper])
