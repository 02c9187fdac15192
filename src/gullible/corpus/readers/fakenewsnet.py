"""FakeNewsNet: `<site>/<class>/<id>/news content.json`, with `replies.json` or `replies/*.json`."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from gullible.corpus.fields import Record, other_cells
from gullible.corpus.files import File
from gullible.corpus.names import CLASS_WORDS, words
from gullible.corpus.notes import Notes
from gullible.corpus.options import ReadOptions

_ARTICLE = "news content.json"


def recognises(files: list[File]) -> bool:
    return any(file.name.name == _ARTICLE for file in files)


def _replies(replies: Any, parent: str | None = None) -> list[Any]:
    """A reply's own replies are under `engagement`, beside who liked and shared it."""
    flat = []
    for reply in filter(None, replies if isinstance(replies, list) else ()):
        if not isinstance(reply, dict):
            flat.append(reply)
            continue
        engagement = reply.pop("engagement", None)
        below = engagement.get("tweet_replies") if isinstance(engagement, dict) else None
        flat += [reply | {"parent": parent} if parent else reply, *_replies(below, reply.get("id"))]
    return flat


def read(files: list[File], options: ReadOptions, notes: Notes) -> Iterator[Record]:
    replies: dict[PurePosixPath, list[File]] = defaultdict(list)
    for file in files:
        if file.name.name == "replies.json":
            replies[file.path.parent].append(file)
        elif file.path.parent.name == "replies" and file.name.suffix == ".json":
            replies[file.path.parent.parent].append(file)
    articles = [file for file in files if file.name.name == _ARTICLE]
    stories = {f.path.parent.parent for f in files if f.path.parent.name in ("replies", "tweets")}
    if absent := stories - {file.path.parent for file in articles}:
        notes.append(
            f"{len(absent)} folders, such as {min(absent)}, have no `{_ARTICLE}` and are not items."
        )
    for file in articles:
        article, folder = file.json_object(), file.path.parent
        comments: list[Any] = []
        for own in replies[folder]:
            held = own.json_object()
            if own.name.name == "replies.json":  # by the id of the tweet that they answer
                comments += (r for tweet, rows in held.items() for r in _replies(rows, tweet))
            else:
                comments += _replies(held.get("replies", [held]))
        classes = [word for word in words(file.folders[1]) if word in CLASS_WORDS]
        cells = {
            "id": folder.name,
            "title": article.get("title"),
            "text": article.get("text"),
            "comments": comments,
            "time": article.get("publish_date"),
            "label": classes[-1] if classes else None,
            "extra": other_cells(article, ("title", "text", "publish_date")),
        }
        yield Record(file.where, cells)
