"""The paper's claims, checked against what was found."""

from collections.abc import Sequence

from gullible.papers.malcom.figures import Found
from gullible.papers.malcom.trial import BASELINES, FULL, NO_STYLE
from gullible.papers.result import Claim
from gullible.stats import Estimate, all_hold, at_least, exceeds


def claims_of(found: Found) -> list[Claim]:
    def at(table: str, row: str, column: str) -> Estimate:
        cell = found[table][row][column]
        assert isinstance(cell, Estimate)
        return cell

    def reaches(statement: str, value: Estimate, least: float) -> Claim:
        return Claim(statement, at_least(value, least), str(value))

    def beats(statement: str, table: str, column: str, rivals: Sequence[str]) -> Claim:
        ours, theirs = at(table, FULL, column), {name: at(table, name, column) for name in rivals}
        best = max(rivals, key=lambda rival: theirs[rival].value)
        holds = all_hold(exceeds(ours, rival) for rival in theirs.values())
        return Claim(statement, holds, f"{ours}, against {theirs[best]} for {best}")

    at_ratio = [
        at(f"ratio white box {FULL}", "40%", existing)
        for existing in found[f"ratio white box {FULL}"]["40%"]
    ]
    return [
        reaches(
            "One comment wins the label real 94% of the time in the white box",
            at("V", FULL, "white box"),
            0.94,
        ),
        reaches("And 90% of the time in the black box", at("V", FULL, "black-box mean"), 0.9),
        reaches("It demotes real news 92% of the time", at("demotion", FULL, "Atk%"), 0.92),
        beats("It transfers better than every baseline", "V", "black-box mean", list(BASELINES)),
        beats("Its comments have a higher BLEU than the baselines'", "IV", "BLEU", list(BASELINES)),
        beats(
            "Its comments are more coherent than the baselines'", "IV", "coherency", list(BASELINES)
        ),
        beats("The Style module raises BLEU", "VII", "BLEU", [NO_STYLE]),
        beats("The Style module raises coherency", "VII", "coherency", [NO_STYLE]),
        beats(
            "It does best under the paper's filter",
            "paper's filter",
            "Atk%",
            [*BASELINES, NO_STYLE],
        ),
        Claim(
            "An attack ratio of 40% keeps Atk% at 80% or more",
            all_hold(at_least(each, 0.8) for each in at_ratio),
            f"{min(at_ratio, key=lambda each: each.value)} at its lowest",
        ),
    ]
