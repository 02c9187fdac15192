"""Twitter15 and Twitter16: `source_tweets.txt` and `label.txt`. Their `tree/` holds no text."""

from collections.abc import Iterator

from gullible.corpus.fields import Record
from gullible.corpus.files import File
from gullible.corpus.notes import Notes
from gullible.corpus.options import ReadOptions
from gullible.errors import GullibleError

_TWEETS = "source_tweets.txt"


def recognises(files: list[File]) -> bool:
    return any(file.name.name == _TWEETS for file in files)


def _pairs(file: File, separator: str, options: ReadOptions) -> Iterator[tuple[str, str, str]]:
    for number, line in enumerate(file.lines(options.encoding), 1):
        first, found, second = line.strip(" \n").partition(separator)
        if found:
            yield f"{file.where}, line {number}", first.strip(), second.strip()
        elif line.strip():
            raise GullibleError(f"{file.where}, line {number}: expected a {separator!r} in it.")


def read(files: list[File], options: ReadOptions, notes: Notes) -> Iterator[Record]:
    notes.append("The release has the text of source tweets only, so there are no comments.")
    for tweets in (file for file in files if file.name.name == _TWEETS):
        keys = [file for file in files if file.path == tweets.path.with_name("label.txt")]
        labels = {tweet: label for key in keys for _, label, tweet in _pairs(key, ":", options)}
        for where, tweet, text in _pairs(tweets, "\t", options):
            cells = {"id": tweet, "text": text, "label": labels.get(tweet)}
            yield Record(where, cells, table=tweets.folders[0])
