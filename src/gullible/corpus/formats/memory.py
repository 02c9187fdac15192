"""The rows of a pandas, Polars or Hugging Face table, or of a list."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from gullible.corpus.item import Item
from gullible.errors import GullibleError

_ROWS = 10_000  # converted at once


def _plain(cell: Any) -> Any:
    """Arrays and their scalars as Python's own types, at any depth."""
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    if isinstance(cell, dict):
        return {key: _plain(inner) for key, inner in cell.items()}
    return [_plain(inner) for inner in cell] if isinstance(cell, list) else cell


def with_class_names(rows: Iterable[Any], names: Mapping[str, Sequence[str]]) -> Iterator[Any]:
    """Hugging Face numbers its classes, and writes -1 for none."""
    by_number = {column: dict(enumerate(own)) for column, own in names.items()}
    for row in rows:
        yield row | {
            c: own.get(row[c]) for c, own in by_number.items() if isinstance(row.get(c), int)
        }


def in_memory(data: Any) -> Iterator[Any]:
    if isinstance(data, dict):  # a Hugging Face DatasetDict
        if not all(hasattr(part, "features") for part in data.values()):
            raise GullibleError("Expected a table or a list of items, not a dict.")
        for name, part in data.items():
            yield from (row | {"split": str(name)} for row in in_memory(part))
    elif hasattr(data, "itertuples"):  # pandas
        named = [n for n in data.index.names if n is not None and n not in data.columns]
        for start in range(0, len(data), _ROWS):
            part = data.iloc[start : start + _ROWS].reset_index(named)
            yield from map(_plain, part.astype(object).where(part.notna(), None).to_dict("records"))
    elif hasattr(data, "collect_schema"):  # Polars, eager or lazy
        yield from data.lazy().collect().iter_rows(named=True)
    elif hasattr(data, "features"):  # Hugging Face; an iterable one may not know its features
        features = (data.features or {}).items()
        names = {key: own.names for key, own in features if hasattr(own, "names")}
        yield from with_class_names(data.with_format(None), names)
    elif not isinstance(data, Iterable):
        raise GullibleError(
            f"Expected a path, a table or a list of items, not {type(data).__name__}."
        )
    else:
        yield from (row.as_row() if isinstance(row, Item) else row for row in data)
