"""What a user should know about how her data was read."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence


class Notes(list[str]):
    """Sentences, with counts of what was irregular and the names of what was not read."""

    def __init__(self) -> None:
        super().__init__()
        self.tallies = Counter[str]()
        self.examples: dict[str, str] = {}
        self.unread: dict[str, dict[str, None]] = defaultdict(dict)  # by kind, as ordered sets
        self.encodings = Counter[str]()  # files in each

    def tally(self, what: str, example: str, count: int = 1) -> None:
        self.tallies[what] += count
        self.examples.setdefault(what, example)

    def skip(self, kind: str, names: Iterable[str]) -> None:
        for name in names:
            self.unread[kind][name] = None

    def sentences(self) -> list[str]:
        counts = [f"{what}: {n:,} ({self.examples[what]})." for what, n in self.tallies.items()]
        if code_pages := [name for name in self.encodings if not name.startswith(("utf", "ascii"))]:
            counts.append(f"Decoded as {', '.join(code_pages)}; --encoding sets another.")
        return list(dict.fromkeys([*self, *counts]))


def some(names: Sequence[str], most: int) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"`{name[:80]}`" for name in names[:most]) + rest


def unread_line(unread: Mapping[str, Iterable[str]], most: int = 4) -> list[str]:
    """One line, or none if everything was read."""
    kinds = "; ".join(f"{kind} {some(list(names), most)}" for kind, names in unread.items())
    kept = " Columns stay in `item.extra`." * any("columns" in kind for kind in unread)
    return [f"Not read: {kinds}.{kept}"] if kinds else []
