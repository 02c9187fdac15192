"""Reading a user's data."""

from pathlib import Path
from typing import Any

from gullible.api.options.public import public
from gullible.api.results import Place, Report, as_path
from gullible.api.sources.inputs import inputs
from gullible.corpus.item import Corpus
from gullible.corpus.notes import unread_line
from gullible.corpus.options import ReadOptions
from gullible.corpus.read import Data, read_corpus
from gullible.corpus.writers.export import export as write_copy
from gullible.progress import note
from gullible.storage.sheets import open_sheet
from gullible.studies.data import Description, describe_corpus


def read_data(data: Any, read: ReadOptions | None) -> Corpus:
    """Read a corpus, and say whatever was not plain about it."""
    corpus = read_corpus(data, read)
    for line in (*corpus.notes[1:], *unread_line(corpus.unread)):
        note(line)
    return corpus


def read_test(test: Data | None, read: ReadOptions | None) -> Corpus | None:
    if test is None:
        return None
    if not isinstance(test, Corpus):
        note("Reading the test data")
    return read_data(test, read)


@public
def data(
    data: Data, *, export: Place | None = None, force: bool = False, read: ReadOptions | None = None
) -> Report[Description]:
    """Say what was read and how, look for what would make a score a lie, and convert if asked."""
    with open_sheet(as_path(export), force, inputs(data, read)):
        corpus = read_corpus(data, read)
        if export:
            write_copy(corpus, Path(export), force)
    return Report(describe_corpus(corpus), corpus.items)
