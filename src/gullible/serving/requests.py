"""From the body of a request to items. Whatever is wrong with it is named."""

import json
from datetime import datetime
from typing import Any

from gullible.corpus import limits
from gullible.corpus.item import Item, Reply
from gullible.corpus.rows.cells import as_text
from gullible.errors import GullibleError

MOST_ITEMS = 1024
_SHAPE = '{"items": [{"id": "1", "title": "", "text": "...", "comments": ["..."]}]}'
_TYPES = {
    "id": (str | int, "a string"),
    "title": (str, "a string"),
    "text": (str, "a string"),
    "comments": (list, "a list of strings"),
    "extra": (dict, "an object"),
    "replies": (list, "a list with an object for each comment"),
}


def _reply(cells: Any, text: str, where: str) -> Reply:
    try:
        time = cells.get("time") and datetime.fromisoformat(cells["time"])
        return Reply(text, time or None, cells.get("parent"), dict(cells.get("extra") or {}))
    except AttributeError, TypeError, ValueError:
        raise GullibleError(
            f"{where}: a reply is an object, with `time` in ISO 8601 and `extra` as an object."
        ) from None


def _item(row: Any, where: str) -> Item:
    cells = {k: v for k, v in row.items() if v is not None} if isinstance(row, dict) else {}
    if not cells.keys() & {"title", "text", "comments"}:
        raise GullibleError(f"{where} has no `text`, `title` or `comments`. Send {_SHAPE}.")
    if unknown := sorted(cells.keys() - _TYPES.keys()):  # such as a misspelt `comments`
        raise GullibleError(f"{where}: {unknown[0]!r:.60} is not one of {', '.join(_TYPES)}.")
    comments, replies = cells.get("comments", []), cells.get("replies", [])
    wrong = [name for name, cell in cells.items() if not isinstance(cell, _TYPES[name][0])]
    wrong = wrong or ["comments"] * (not all(isinstance(each, str) for each in comments))
    wrong = wrong or ["replies"] * (len(replies) not in (0, len(comments)))
    if wrong:
        raise GullibleError(f"{where}: `{wrong[0]}` must be {_TYPES[wrong[0]][1]}.")
    limits.check(len(comments), limits.COMMENTS, where, "comments")
    title, text = (as_text(cells.get(name), where, strip=False) for name in ("title", "text"))
    comments = [as_text(each, where, limits.COMMENT_CHARACTERS, False) for each in comments]
    described = tuple(_reply(*pair, where) for pair in zip(replies, comments, strict=False))
    texts = str(cells.get("id", "")), text, title, tuple(comments)
    return Item(*texts, extra=cells.get("extra", {}), described=described)


def read_items(body: bytes) -> list[Item]:
    try:
        request = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise GullibleError(f"The body is not JSON: {error}. Send {_SHAPE}.") from None
    rows = request.get("items") if isinstance(request, dict) else None
    if not isinstance(rows, list):
        raise GullibleError(f"The body needs a list of `items`. Send {_SHAPE}.")
    limits.check(len(rows), MOST_ITEMS, "The request", "items")
    limits.check_nesting(rows, "The request")
    return [_item(row, f"items[{number}]") for number, row in enumerate(rows)]
