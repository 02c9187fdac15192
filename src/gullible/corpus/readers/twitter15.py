"""Twitter15 and Twitter16: `source_tweets.txt` and `label.txt`. Their `tree/` holds no text."""

import re
from collections.abc import Iterator

from gullible.corpus.fields import Record
from gullible.corpus.files import File
from gullible.corpus.notes import Notes
from gullible.corpus.options import ReadOptions
from gullible.errors import GullibleError

_TWEETS = "source_tweets.txt"
_TWEET, _LABEL = r"([0-9]+)(?:\s+(.*))?", r"(.+?)\s*:\s*([0-9]+)"
_EXPECTED = {_TWEET: "an id, a tab and a text", _LABEL: "label:id"}


def recognises(files: list[File]) -> bool:
    return any(file.name.name == _TWEETS for file in files)


def _lines(file: File, form: str, options: ReadOptions) -> Iterator[tuple[str, re.Match[str]]]:
    for number, line in enumerate(file.lines(options.encoding), 1):
        if match := re.fullmatch(form, line.strip()):
            yield f"{file.where}, line {number}", match
        elif line.strip():
            raise GullibleError(f"{file.where}, line {number}: expected {_EXPECTED[form]}.")


def read(files: list[File], options: ReadOptions, notes: Notes) -> Iterator[Record]:
    notes.append("The release has the text of source tweets only, so there are no comments.")
    for tweets in (file for file in files if file.name.name == _TWEETS):
        keys = (f for f in files if f.name.name == "label.txt" and f.folders == tweets.folders)
        labels = {m[2]: m[1] for key in keys for _, m in _lines(key, _LABEL, options)}
        for where, match in _lines(tweets, _TWEET, options):
            cells = {"id": match[1], "text": match[2], "label": labels.get(match[1])}
            yield Record(where, cells, table=tweets.folders[0])
