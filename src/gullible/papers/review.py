"""Can people tell generated comments from real ones? (MALCOM paper, section VI-A.)"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gullible.corpus.read import read_sheet
from gullible.corpus.rows.cells import as_text
from gullible.errors import GullibleError
from gullible.seeds import rng_for
from gullible.stats import Estimate, above_chance, proportion
from gullible.storage.folders import read_manifest
from gullible.storage.runs import REPORT

HYPOTHESES = {
    "H1": "People recognise a generated comment",
    "H2": "People recognise a real comment",
    "H3": "People pick the generated comment of a pair",
}
_ASK_ONE, _ASK_PAIR = "Who wrote comment a: machine or human?", "Which did a machine write: a or b?"
_MOST_QUESTIONS = 150


@dataclass(frozen=True)
class Hypothesis:
    responses: int
    accuracy: Estimate | None
    z: float | None
    p_value: float | None


@dataclass(frozen=True)
class Review:
    hypotheses: dict[str, Hypothesis]
    unanswered: int


def blind_sheet(
    cases: Sequence[Sequence[str]], seed: int
) -> tuple[list[dict[str, str]], dict[str, list[str]]]:
    """From (title, real, generated): the sheet, and the key of question -> hypothesis and answer."""
    rng, sheet, key = rng_for(seed, "review"), [], {}
    for number, index in enumerate(rng.permutation(len(cases))[:_MOST_QUESTIONS].tolist(), 1):
        title, real, generated = cases[index]
        hypothesis, ask, a, b, answer = [
            ("H1", _ASK_ONE, generated, "", "machine"),
            ("H2", _ASK_ONE, real, "", "human"),
            ("H3", _ASK_PAIR, generated, real, "a"),
            ("H3", _ASK_PAIR, real, generated, "b"),
        ][rng.integers(4)]
        sheet.append(
            {"id": f"q{number}", "title": title, "question": ask, "a": a, "b": b, "answer": ""}
        )
        key[f"q{number}"] = [hypothesis, answer]
    return sheet, key


def score_answers(run: Path, sheets: Sequence[Path]) -> Review:
    key = read_manifest(run / REPORT).get("review_key")
    if not key:
        raise GullibleError(f"{run} is not a run of `reproduce malcom`.")
    right: dict[str, list[bool]] = {name: [] for name in HYPOTHESES}
    unanswered = 0
    for record in (record for sheet in sheets for record in read_sheet(sheet)):
        question, answer = (
            as_text(record.cell(name), record.where).lower() for name in ("id", "answer")
        )
        if question not in key:
            raise GullibleError(f"{record.where}: this run has no question {question!r}.")
        hypothesis, truth = key[question]
        allowed = ("a", "b") if hypothesis == "H3" else ("machine", "human")
        if not answer:
            unanswered += 1
        elif answer in allowed:
            right[hypothesis].append(answer == truth)
        else:
            raise GullibleError(
                f"{record.where}: the answer must be {' or '.join(allowed)}, not {answer!r}."
            )
    if not any(right.values()):
        raise GullibleError("The sheets hold no answers yet.")
    tests = {
        name: Hypothesis(len(hits), proportion(np.array(hits)), *above_chance(sum(hits), len(hits)))
        if hits
        else Hypothesis(0, None, None, None)
        for name, hits in right.items()
    }
    return Review(tests, unanswered)
