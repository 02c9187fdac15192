"""A copy of the user's data with some labels changed: her columns, her spellings and her format."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gullible.corpus.files import File, list_files
from gullible.corpus.item import Corpus, Item
from gullible.corpus.notes import Notes
from gullible.corpus.options import ReadOptions
from gullible.corpus.read import Data, read_rows
from gullible.corpus.rows.build import build_corpus
from gullible.corpus.rows.classes import label_key
from gullible.corpus.rows.comments import Comments
from gullible.corpus.rows.records import Row
from gullible.corpus.writers.editing import Edit, can_edit, edited_copy
from gullible.corpus.writers.export import require_exact_format
from gullible.storage.sheets import write_content, write_rows


class Original:
    """A corpus, with the rows that it was read from."""

    def __init__(self, data: Data, options: ReadOptions) -> None:
        notes = Notes()
        source, rows = read_rows(data.items if isinstance(data, Corpus) else data, options, notes)
        self.rows: Sequence[Row] = list(rows)
        self.corpus = build_corpus(list(self.rows), options, source, notes)
        self.options, self.file = options, _sole_file(data, self.rows)

    def _spellings(self) -> dict[str, Any]:
        """The cell to write for a label's key; for a class, that of its commonest label."""
        labelled = [row for row in self.rows if row.label]
        cells = {label_key(row.label): row.label_cell for row in labelled}
        commonest = Counter(label_key(row.label) for row in labelled).most_common()[::-1]
        classes = self.corpus.classes
        return {classes[key]: cells[key] for key, _ in commonest if key in classes} | cells

    def write(self, path: Path, labels: Mapping[str, str | None], force: bool) -> None:
        """`labels` has, by item id, a class or a label's key; or None to leave the item out."""
        spellings, edits = self._spellings(), dict[int, Edit]()
        for row in (row for row in self.rows if row.item.id in labels):
            label = labels[row.item.id]
            column = label and row.columns.get("label", "label")
            edits |= {id(r): Edit(r, column, spellings.get(str(label), label)) for r in row.records}
        if self.file and can_edit(self.file, path):
            by_place = {edit.record.place: edit for edit in edits.values()}
            write_content(path, edited_copy(self.file, self.options, by_place, path), force)
            return
        require_exact_format(path)
        records = (edits.get(id(r)) or r for row in self.rows for r in row.records)
        kept = (r.cells for r in records if not isinstance(r, Edit) or r.column)
        write_rows(path, ({k: _plain(cell) for k, cell in cells.items()} for cells in kept), force)


def _plain(cell: Any) -> Any:
    if isinstance(cell, Comments):
        return Item("", comments=cell.texts, described=cell.described).as_row()["comments"]
    return cell


def _sole_file(data: Data, rows: Sequence[Row]) -> File | None:
    """The one table that holds all the rows, a row to a line, if there is one."""
    if not (isinstance(data, str | Path) and Path(data).is_file()):
        return None
    files, records = list_files(Path(data)), [record for row in rows for record in row.records]
    is_json_list = files[0].name.suffix == ".jsonl" and ", item " in records[0].where
    in_place = len({r.table for r in records}) == 1 and all(r.place for r in records)
    # The labels may have come from another sheet, or from a name.
    has_labels = rows[0].columns.get("label") in (records[0].header or records[0].cells)
    return files[0] if len(files) == 1 and in_place and has_labels and not is_json_list else None
