"""Reproducing the three papers."""

import io
from collections.abc import Sequence
from pathlib import Path

from gullible.api.options.public import public
from gullible.api.reading import read_data, read_test
from gullible.api.results import Place, Report, as_path, publish
from gullible.api.sources.inputs import inputs
from gullible.api.sources.models import ModelSource, load
from gullible.corpus.options import ReadOptions
from gullible.corpus.read import Data
from gullible.corpus.splits import split_corpus
from gullible.errors import GullibleError
from gullible.papers import paper_function
from gullible.papers.result import Reproduction, Request
from gullible.papers.review import Review, score_answers
from gullible.parallel import Workers
from gullible.storage.fingerprints import fingerprint
from gullible.storage.runs import checkpoints_of, open_run
from gullible.storage.sheets import write_csv
from gullible.studies.data_summary import DataSummary
from gullible.text.encoder import chosen_encoder
lazy from gullible.papers.structure import Structure, study_structure


@public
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
    device: str | None = None,
) -> Report[Reproduction]:
    """Run the experiments of `malcom`, `hdsf-noise` or `spreaders`, beside the published figures."""
    run_paper = paper_function(paper)
    if seeds < 1:
        raise GullibleError("--seeds must be 1 or more.")
    with open_run(as_path(out), force, inputs(data, test, encoder, read)) as run:
        corpus, held = read_data(data, read), read_test(test, read)
        key = fingerprint(
            paper,
            corpus.fingerprint,
            [item.split for item in corpus.items],
            held and held.fingerprint,
            seeds,
            quick,
            chosen_encoder(encoder),
            seed,
        )
        checkpoints = checkpoints_of(run, key)
        result = run_paper(
            Request(corpus, held, seed, seeds, quick, encoder, workers or Workers(), checkpoints)
        )
        report, files = Report(result, result.claims), {}
        if result.review_sheet:
            write_csv(sheet := io.StringIO(), result.review_sheet)
            files["review-sheet.csv"] = sheet.getvalue().encode("utf-8-sig")
        publish(run, report, files)
    return report


@public
def review(run: Place, answers: Sequence[Place]) -> Report[Review]:
    """Score returned copies of the blind review sheet that `reproduce malcom` wrote."""
    return Report(score_answers(Path(run), [Path(sheet) for sheet in answers]))


@public
def trees(
    data: Data,
    out: Place | None = None,
    *,
    model: ModelSource,
    ids: Sequence[str] = (),
    seeds: int | None = None,
    seed: int = 0,
    force: bool = False,
    read: ReadOptions | None = None,
    device: str | None = None,
) -> Report[Structure]:
    """Compare an `hdsf` model's trees by class, and draw those of `ids` (or one of each class)."""
    if seeds is not None and seeds < 1:
        raise GullibleError("--seeds must be 1 or more.")
    with open_run(as_path(out), force, inputs(data, read, models=[model])) as run:
        corpus, opened = read_data(data, read), load(model)
        split = split_corpus(corpus, seed, seen=opened.known, whole=True)
        by_id = {item.id: item for item in corpus.items}
        if unknown := set(ids) - set(by_id):
            raise GullibleError(f"{corpus.source} has no item with the id {min(unknown)!r}.")
        chosen = [by_id[name] for name in ids] or list(
            {item.label: item for item in reversed(split.test)}.values()
        )
        key = fingerprint("trees", corpus.fingerprint, opened.fingerprint, list(ids), seeds)
        checkpoints_of(run, key)
        about = DataSummary.of(corpus, split)
        report = Report(study_structure(opened, corpus.items, split.test, chosen, seeds, about))
        publish(run, report)
    return report
