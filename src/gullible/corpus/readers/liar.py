"""LIAR: tables with no header, whose rows start with `<number>.json`, a label and a statement."""

import re
from collections.abc import Iterator
from dataclasses import replace

from gullible.corpus.fields import Record
from gullible.corpus.files import File
from gullible.corpus.formats import tables_of
from gullible.corpus.names import cells_from_names
from gullible.corpus.notes import Notes
from gullible.corpus.options import ReadOptions

_START = re.compile(rb'\W*\d+\.json"?[\t,;]"?[a-z-]+"?[\t,;]', re.IGNORECASE)
_NAMES = {"1": "id", "2": "label", "3": "statement"}


def _parts(files: list[File]) -> list[File]:
    return [
        file for file in files if file.name.suffix in (".tsv", ".csv") and _START.match(file.head())
    ]


def recognises(files: list[File]) -> bool:
    return len(files) < 20 and bool(_parts(files))


def read(files: list[File], options: ReadOptions, notes: Notes) -> Iterator[Record]:
    parts = _parts(files)
    for file, named in zip(parts, cells_from_names([file.stem for file in parts]), strict=True):
        for record in tables_of(file, replace(options, columns={"text": "3"}))[0].records(notes):
            cells = {_NAMES.get(place, place): cell for place, cell in record.cells.items()}
            header = [_NAMES.get(place, place) for place in record.header]
            yield record._replace(cells=named | cells, header=header)
