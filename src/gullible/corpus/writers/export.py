"""A corpus in our own format, which reads back the same."""

from pathlib import Path
from typing import Any

from gullible.corpus.item import OPTIONAL_FIELDS, Corpus, Item
from gullible.errors import GullibleError
from gullible.storage.sheets import write_rows


def require_exact_format(path: Path) -> None:
    if not {".jsonl", ".json", ".parquet"} & {suffix.lower() for suffix in path.suffixes[-2:]}:
        raise GullibleError(
            f"{path}: data is converted only to .jsonl, .json or .parquet, which keep every text exact."
        )


def export(corpus: Corpus, path: Path, force: bool = False) -> None:
    require_exact_format(path)
    optional = [name for name in OPTIONAL_FIELDS if any(getattr(i, name) for i in corpus.items)]
    optional += ["time"] * bool(corpus.written_times)
    described = any(item.described for item in corpus.items)

    def row(item: Item) -> dict[str, Any]:
        cells = item.as_row()
        cells |= {name: cells.get(name) for name in optional}
        if item.id in corpus.written_times:
            cells["time"] = str(corpus.written_times[item.id])
        if described and not item.described:  # a Parquet column has one type
            cells["comments"] = [{"text": text} for text in item.comments]
        return cells | {
            "label": corpus.words[item.label] if item.label else corpus.left_out.get(item.id)
        }

    write_rows(path, map(row, corpus.items), force)
