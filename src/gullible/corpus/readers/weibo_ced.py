"""Weibo CED: `original-microblog/<id>.json`, with reposts in `[non-]rumor-repost/<id>.json`."""

import re
from collections import defaultdict
from collections.abc import Iterator

from gullible.corpus.fields import Record, other_cells
from gullible.corpus.files import File
from gullible.corpus.notes import Notes
from gullible.corpus.options import ReadOptions
from gullible.corpus.rows.envelopes import is_rows
from gullible.errors import GullibleError

_POSTS, _REPOSTS = "original-microblog", ("rumor-repost", "non-rumor-repost")
_LOCAL_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d(:\d\d)?")


def recognises(files: list[File]) -> bool:
    return any(file.path.parent.name == _POSTS for file in files)


def read(files: list[File], options: ReadOptions, notes: Notes) -> Iterator[Record]:
    files = [file for file in files if file.name.suffix == ".json"]
    reposts = defaultdict(list)
    for file in (file for file in files if file.path.parent.name in _REPOSTS):
        reposts[file.name].append(file)
    for file in (file for file in files if file.path.parent.name == _POSTS):
        post = file.json_object()
        cells = {"id": file.path.stem, "text": post.get("text"), "time": post.get("time")}
        cells["extra"] = other_cells(post, cells)
        if not reposts[file.name]:
            yield Record(file.where, cells)
        for own in reposts[file.name]:
            if not is_rows(comments := own.json()):
                raise GullibleError(f"{own.where}: expected a list of objects.")
            for comment in comments:
                comment.pop("kids", None)  # the same links as `parent`, the other way round
                if _LOCAL_TIME.fullmatch(str(comment.get("date"))):
                    comment["date"] += "+08:00"  # Beijing time, while a post has Unix time
            label = own.path.parent.name.removesuffix("-repost")
            yield Record(file.where, cells | {"comments": comments, "label": label})
