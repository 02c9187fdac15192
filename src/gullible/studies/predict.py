"""Scoring a stream of items, a batch at a time."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gullible.corpus.item import Item, kind_of
from gullible.detectors.model import Model
from gullible.detectors.protocol import Certifying, Explaining
from gullible.detectors.scoring import score_each
from gullible.errors import GullibleError
from gullible.progress import track
from gullible.storage.files import NOT_IN_JSON

_BATCH = 2048


@dataclass(frozen=True)
class Predictions:
    """Filled in as the rows go by."""

    model: str
    out: str | None
    verdicts: Counter[str] = field(default_factory=Counter)
    errors: dict[str, str] = field(default_factory=dict)
    uncertified: Counter[str] = field(default_factory=Counter)  # by cause
    rows: list[dict[str, Any]] = field(default_factory=list, metadata=NOT_IN_JSON)  # with no `out`


def predictions(
    model: Model, items: Iterator[tuple[Item, str | None]], explain: bool, summary: Predictions
) -> Iterator[tuple[Item, dict[str, Any]]]:
    detector = model.detector
    if explain and not isinstance(detector, Explaining):
        raise GullibleError("--explain works with bounded, post, timeline and hdsf, undefended.")
    stream = iter(lambda: list(itertools.islice(items, _BATCH)), [])
    for number, read in enumerate(track(stream, "Scoring batches")):
        batch = [item for item, _ in read]
        if not number and any(item.subject for item in batch):
            model.require_kind(kind_of(batch))
        errors = {row: problem for row, (_, problem) in enumerate(read) if problem}
        rows, scores = (
            [row for row in range(len(batch)) if row not in errors],
            np.full(len(batch), np.nan),
        )
        scores[rows], raised = score_each(
            detector, [batch[row] for row in rows], trusted=number > 0
        )
        errors |= {rows[row]: message for row, message in raised.items()}
        scored = [item for row, item in enumerate(batch) if row not in errors]
        extras: dict[str, Iterator[Any]] = {}
        if isinstance(detector, Certifying):
            extras["certified_k"] = iter(model.certified_k(scored).tolist())
            summary.uncertified["joined"] += sum(item.joined for item in scored)
        if explain and isinstance(detector, Explaining):
            extras["why"] = iter(detector.explain(scored))
        summary.errors.update({batch[row].id: message for row, message in errors.items()})
        for row, (item, score) in enumerate(zip(batch, scores.tolist(), strict=True)):
            verdict, failed = model.rule.verdict(score, item), row in errors
            summary.verdicts[verdict] += 1
            more = {name: None if failed else next(values) for name, values in extras.items()}
            yield (
                item,
                {"id": item.id, "p_fake": None if failed else score, "verdict": verdict, **more},
            )
