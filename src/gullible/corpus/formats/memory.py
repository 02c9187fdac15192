"""The rows of a pandas, Polars or Hugging Face table, or of a list."""

from collections.abc import Iterator
from typing import Any

from gullible.corpus.item import Item
from gullible.errors import GullibleError


def in_memory(data: Any) -> Iterator[Any]:
    if isinstance(data, dict):  # a Hugging Face DatasetDict
        if not all(hasattr(part, "features") for part in data.values()):
            raise GullibleError("Expected a table or a list of items, not a dict.")
        for name, part in data.items():
            yield from (row | {"split": name} for row in in_memory(part))
    elif hasattr(data, "iter_rows"):  # Polars
        yield from data.iter_rows(named=True)
    elif hasattr(data, "itertuples"):  # pandas
        for row in data.astype(object).where(data.notna(), None).to_dict("records"):
            yield {
                key: cell.tolist() if hasattr(cell, "tolist") else cell for key, cell in row.items()
            }
    elif hasattr(data, "features"):  # Hugging Face, which keeps class names beside their numbers
        names = {
            key: feature.names
            for key, feature in data.features.items()
            if hasattr(feature, "names")
        }
        for row in data:
            yield row | {
                key: names[key][row[key]] if row[key] not in (None, -1) else None for key in names
            }
    else:
        yield from (row.as_row() if isinstance(row, Item) else row for row in data)
