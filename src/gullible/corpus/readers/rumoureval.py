"""RumourEval 2017 and 2019: `<id>/{source-tweet,replies}/*.json`, with veracity in key files."""

import re
from collections.abc import Iterator

from gullible.corpus.fields import Record
from gullible.corpus.files import File
from gullible.corpus.names import SPLITS, words
from gullible.corpus.notes import Notes
from gullible.corpus.options import ReadOptions
from gullible.corpus.readers.pheme import is_source, thread_folders
from gullible.errors import GullibleError

_KEY = re.compile(r".*(subtaskb.*|-key)\.json")


def recognises(files: list[File]) -> bool:
    return any(map(is_source, files))


def read(files: list[File], options: ReadOptions, notes: Notes) -> Iterator[Record]:
    answers: dict[str, dict[str, object]] = {}
    for file in (file for file in files if _KEY.fullmatch(file.name.name)):
        key = file.json_object()
        # Only the test keys, `subtaskb.json` and `final-eval-key.json`, do not name their split.
        split = next((word for word in words(file.name.stem) if word in SPLITS), "test")
        if not isinstance(veracity := key.get("subtaskbenglish", key), dict):
            raise GullibleError(f"{file.where}: expected an object with each thread's label.")
        answers |= {thread: {"is_true": veracity[thread], "split": split} for thread in veracity}
    if not answers:
        notes.append("Labels are in key files: give the folder that holds those and the threads.")
    for file, cells in thread_folders(files):
        event = None if "reddit" in (folder := file.folders[2]) else folder
        answer = answers.get(file.folders[1]) or answers.get(cells["id"], {})
        yield Record(file.where, cells | {"event": event} | answer)
