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
from gullible.storage.fingerprints import file_fingerprint, fingerprint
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
    word_vectors: Place | None = None,
    seed: int = 0,
    force: bool = False,
    read: ReadOptions | None = None,
    device: str | None = None,
) -> Report[Structure]:
    """Compare an `hdsf` model's trees by class, and draw those of `ids` (or one of each class).

    Args:
        word_vectors: The file that the model was started from, if any, to train it again with.
    """
    vectors = as_path(word_vectors)
    if vectors and not vectors.is_file():
        raise GullibleError(f"{vectors} does not exist.")
    with open_run(as_path(out), force, inputs(data, vectors, read, models=[model])) as run:
        corpus, opened = read_data(data, read), load(model)
        split = split_corpus(corpus, seed, seen=opened.known, whole=True)
        by_id = {item.id: item for item in corpus.items}
        if unknown := set(ids) - set(by_id):
            raise GullibleError(f"{corpus.source} has no item with the id {min(unknown)!r}.")
        chosen = [by_id[name] for name in ids] or list(
            {item.label: item for item in reversed(split.test)}.values()
        )
        start = vectors and file_fingerprint(vectors)
        key = fingerprint("trees", corpus.fingerprint, opened.fingerprint, list(ids), seeds, start)
        checkpoints_of(run, key)
        about = DataSummary.of(corpus, split)
        result = study_structure(opened, corpus.items, split.test, chosen, seeds, vectors, about)
        report = Report(result)
        publish(run, report)
    return report
