"""Reproducing the three papers."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gullible.api.models import ModelSource, load
from gullible.api.reading import read_data, read_test
from gullible.api.results import Place, Report, as_path, publish
from gullible.corpus.options import ReadOptions
from gullible.corpus.read import Data
from gullible.corpus.splits import split_corpus
from gullible.errors import GullibleError
from gullible.storage.fingerprints import fingerprint
from gullible.storage.runs import open_run
from gullible.storage.sheets import write_csv
from gullible.studies.about import About
from gullible.studies.parallel import Workers
from gullible.studies.reproduce import paper_function
from gullible.studies.reproduce.result import Reproduction, Request
from gullible.studies.review import Review, score_answers

if TYPE_CHECKING:
    from gullible.studies.structure import Structure


def reproduce(
    paper: str,
    data: Data,
    out: Place | None = None,
    *,
    seeds: int = 1,
    quick: bool = False,
    test: Data | None = None,
    encoder: str | None = None,
    seed: int = 0,
    force: bool = False,
    read: ReadOptions | None = None,
    workers: Workers | None = None,
) -> Report[Reproduction]:
    """Run the experiments of `malcom`, `hdsf-noise` or `spreaders`, beside the published figures."""
    run_paper = paper_function(paper)
    if seeds < 1:
        raise GullibleError("--seeds must be 1 or more.")
    corpus, held = read_data(data, read), read_test(test, read)
    key = fingerprint(
        paper,
        corpus.fingerprint,
        [item.split for item in corpus.items],
        held and held.fingerprint,
        seeds,
        quick,
        encoder,
        seed,
    )
    with open_run(as_path(out), key, force) as run:
        result = run_paper(
            Request(
                corpus, held, seed, seeds, quick, encoder, workers or Workers(), run.checkpoints
            )
        )
        report, sheet = Report(result, result.claims), io.StringIO()
        write_csv(sheet, result.review_sheet)
        publish(run, report, {"review-sheet.csv": sheet.getvalue()} if result.review_sheet else {})
    return report


def review(run: Place, answers: Sequence[Place]) -> Report[Review]:
    """Score returned copies of the blind review sheet that `reproduce malcom` wrote."""
    return Report(score_answers(Path(run), [Path(sheet) for sheet in answers]))


def trees(
    data: Data,
    out: Place | None = None,
    *,
    model: ModelSource,
    ids: Sequence[str] = (),
    seed: int = 0,
    force: bool = False,
    read: ReadOptions | None = None,
) -> "Report[Structure]":
    """Compare an `hdsf` model's trees by class, and draw those of `ids` (or one of each class)."""
    from gullible.studies.structure import study_structure

    corpus, opened = read_data(data, read), load(model)
    split, by_id = (
        split_corpus(corpus, seed, seen=opened.known, whole=True),
        {item.id: item for item in corpus.items},
    )
    if unknown := set(ids) - set(by_id):
        raise GullibleError(f"{corpus.source} has no item with the id {min(unknown)!r}.")
    chosen = [by_id[name] for name in ids] or list(
        {item.label: item for item in reversed(split.test)}.values()
    )
    with open_run(
        as_path(out), fingerprint("trees", corpus.fingerprint, opened.fingerprint, list(ids)), force
    ) as run:
        report = Report(study_structure(opened, split.test, chosen, About.of(corpus, split)))
        publish(run, report)
    return report
