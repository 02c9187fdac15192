"""Scoring a stream of items, a batch at a time."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

import numpy as np

from gullible.corpus.item import Item, kind_of
from gullible.detectors.model import Model
from gullible.detectors.protocol import Certifying, Explaining
from gullible.detectors.scoring import score_each
from gullible.errors import GullibleError
from gullible.parallel import Workers
from gullible.parallel.job import Job
from gullible.parallel.pace import Pace
from gullible.progress import track
from gullible.storage.files import NOT_IN_JSON

_BATCH = 2048
_AHEAD = 32  # batches that are read at once for workers

Batch = list[tuple[Item, str | None]]  # each item, with why its comments could not be read
Row = dict[str, Any]


@dataclass(frozen=True)
class Predictions:
    """Filled in as the rows go by."""

    model: str
    out: str | None
    verdicts: Counter[str] = field(default_factory=Counter)
    errors: dict[str, str] = field(default_factory=dict)
    uncertified: Counter[str] = field(default_factory=Counter)  # by cause
    usage: Counter[str] = field(default_factory=Counter)  # of a service: requests and tokens
    rows: list[dict[str, Any]] = field(default_factory=list, metadata=NOT_IN_JSON)  # with no `out`


@dataclass(frozen=True)
class Served:
    model: str
    requests: int
    items: int
    errors: int


def score_rows(
    shared: tuple[Model, bool], task: tuple[Batch, bool]
) -> tuple[list[Row], dict[int, str]]:
    """A row for each item, and the errors by place. The model is `trusted` once it has worked."""
    (model, explain), (read, trusted) = shared, task
    errors = {row: problem for row, (_, problem) in enumerate(read) if problem}
    batch, scores = [item for item, _ in read], np.full(len(read), np.nan)
    places = [row for row in range(len(batch)) if row not in errors]
    scores[places], raised = score_each(model.detector, [batch[row] for row in places], trusted)
    errors |= {places[row]: message for row, message in raised.items()}
    verdict = model.rule.verdict
    rows: list[Row] = [
        {"id": item.id, "p_fake": p, "verdict": verdict(p, item)}
        for item, p in zip(batch, scores.tolist(), strict=True)
    ]
    for row in errors:
        rows[row]["p_fake"] = None

    def add(name: str, values_of: Callable[[list[Item]], Iterable[Any]]) -> None:
        values = iter(values_of([item for row, item in enumerate(batch) if row not in errors]))
        for row, cells in enumerate(rows):
            cells[name] = None if row in errors else next(values)

    if isinstance(model.detector, Certifying):
        add("certified_k", lambda scored: model.certified_k(scored).tolist())
    if explain and isinstance(model.detector, Explaining):
        add("why", model.detector.explain)
    return rows, errors


def _scored(
    job: Job[Any, Any], stream: Iterator[Batch], workers: Workers
) -> Iterator[tuple[Batch, tuple[list[Row], dict[int, str]]]]:
    """In order, with only a few batches in memory. The first are scored here, to learn the pace."""
    pace = Pace()
    while not pace.is_known and (batch := next(stream, None)):
        if not pace.timings and any(item.subject for item, _ in batch):
            job.shared[0].require_kind(kind_of([item for item, _ in batch]))
        with pace.timing(len(batch)):
            scored = score_rows(job.shared, (batch, bool(pace.timings)))
        yield batch, scored
    ahead = 1 if workers == Workers() else max(_AHEAD, 4 * workers.jobs)
    for number, window in enumerate(itertools.batched(stream, ahead, strict=False)):
        if not number:
            workers = pace.worthwhile(workers, pace.seconds(sum(map(len, window))))
        done = dict(workers.run(job, {str(n): (batch, True) for n, batch in enumerate(window)}))
        yield from ((batch, done[str(n)]) for n, batch in enumerate(window))


def predictions(
    model: Model,
    items: Iterator[tuple[Item, str | None]],
    explain: bool,
    summary: Predictions,
    workers: Workers,
) -> Iterator[tuple[Item, Row]]:
    if explain and not isinstance(model.detector, Explaining):
        raise GullibleError("--explain works with bounded, post, timeline and hdsf, undefended.")
    stream = iter(lambda: list(itertools.islice(items, _BATCH)), [])
    scored = _scored(Job(score_rows, (model, explain)), stream, workers)
    for read, (rows, errors) in track(scored, "Scoring batches"):
        batch = [item for item, _ in read]
        summary.errors.update({batch[row].id: message for row, message in errors.items()})
        summary.verdicts.update(map(itemgetter("verdict"), rows))
        if "certified_k" in rows[0]:
            summary.uncertified["joined"] += sum(item.joined for item in batch)
        yield from zip(batch, rows, strict=True)
