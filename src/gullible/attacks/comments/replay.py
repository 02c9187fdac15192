"""A team's own test comments, replayed on every item and reported by group."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gullible.attacks.plans import Plan, both_ways
from gullible.corpus.fields import COMMENT_NAMES, first_named
from gullible.corpus.files import list_files
from gullible.corpus.item import Item
from gullible.corpus.read import read_sheet
from gullible.corpus.rows.cells import as_text
from gullible.errors import GullibleError


@dataclass(frozen=True)
class Replay:
    comments: Sequence[str]

    @property
    def queries_needed(self) -> int:
        return 4 * len(self.comments)

    def plans(self, items: Sequence[Item], k: int, budget: int) -> list[Plan]:
        """Each comment alone, and then each with those that follow it in the file."""
        size = len(self.comments)
        runs = [
            [self.comments[(start + n) % size] for n in range(count)]
            for count in sorted({1, k})
            for start in range(size)
        ]
        return [both_ways(runs) for _ in items]


def read_replays(path: Path) -> dict[str, Replay]:
    """An attack for each `group` in a table with a `comment` column, or one for a .txt of lines."""
    groups: dict[str, list[str]] = defaultdict(list)
    if path.suffix == ".txt":
        groups[""] = [line.strip() for file in list_files(path) for line in file.lines(None)]
    for record in [] if groups else read_sheet(path):
        column = first_named(COMMENT_NAMES, record.cells)
        if column is None:
            raise GullibleError(
                f"{record.where}: expected a column `comment`, and perhaps `group`."
            )
        group = as_text(record.cell("group"), record.where)
        groups[group].append(as_text(record.cells[column], record.where))
    replays = {
        f"comments:{group}" if group else "comments": Replay(
            list(dict.fromkeys(filter(None, comments)))
        )
        for group, comments in groups.items()
        if any(comments)
    }
    if not replays:
        raise GullibleError(f"{path} holds no comments.")
    return replays
