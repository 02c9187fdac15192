"""FakeNewsNet: `<site>/<class>/<id>/news content.json`, with replies in `replies/*.json`."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from gullible.corpus.fields import Record, other_cells
from gullible.corpus.files import File
from gullible.corpus.options import ReadOptions
from gullible.corpus.rows.cells import parse_json
from gullible.errors import GullibleError

_ARTICLE = "news content.json"


def recognises(files: list[File]) -> bool:
    return any(file.path.name == _ARTICLE for file in files)


def _object(file: File) -> dict[str, Any]:
    value = parse_json(file.read(), file.where)
    if not isinstance(value, dict):
        raise GullibleError(f"{file.where}: expected a JSON object.")
    return value


def read(files: list[File], options: ReadOptions, notes: list[str]) -> Iterator[Record]:
    replies: dict[PurePosixPath, list[Any]] = defaultdict(list)
    for file in files:
        if file.path.parent.name == "replies" and file.path.suffix == ".json":
            reply = _object(file)
            replies[file.path.parent.parent] += reply.get("replies", [reply])
    articles = [file for file in files if file.path.name == _ARTICLE]
    stories = {f.path.parent.parent for f in files if f.path.parent.name in ("replies", "tweets")}
    if absent := stories - {file.path.parent for file in articles}:
        notes.append(
            f"{len(absent)} folders, such as {min(absent)}, have no `{_ARTICLE}` and are not items."
        )
    for file in articles:
        article, folder = _object(file), file.path.parent
        cells = {
            "id": folder.name,
            "title": article.get("title"),
            "text": article.get("text"),
            "comments": replies[folder],
            "time": article.get("publish_date"),
            "label": folder.parent.name or Path(file.where).absolute().parents[1].name,
            "extra": other_cells(article, ("title", "text", "publish_date")),
        }
        yield Record(file.where, cells)
