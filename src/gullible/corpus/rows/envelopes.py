"""Rows inside what an API wraps them in: pages of results, and objects around an object."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from gullible.corpus.fields import COMMENT_ONLY_NAMES, NAMES, plain

_TEXTS = {*NAMES["text"], *NAMES["title"], *COMMENT_ONLY_NAMES}
_WRAPPERS = _TEXTS | set(
    "data snippet toplevelcomment submission thread record row node source hits response".split()
)
_LONG_TEXTS = {"extended_tweet", "note_tweet"}  # X cuts `text` short, and has the whole here
_PAGES = set("data children items statuses results rows records edges hits articles feed".split())


@lru_cache(maxsize=1024)
def _roles(keys: tuple[Any, ...]) -> tuple[list[Any], ...]:
    return tuple([k for k in keys if plain(str(k)) in own] for own in (_TEXTS, _WRAPPERS, _PAGES))


def is_row(value: Any) -> bool:
    """A quick test for the usual row, which has nothing to open."""
    return type(value) is dict and type(value.get("text")) is str and _LONG_TEXTS.isdisjoint(value)


def is_rows(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(row, dict) for row in value)


def as_rows(columns: dict[Any, Any]) -> list[dict[Any, Any]] | None:
    """The rows of an object with a list for each column; None for any other object."""
    lists = list(columns.values())
    if not lists or not all(isinstance(c, list) and len(c) == len(lists[0]) for c in lists):
        return None
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def rows_in(value: Any) -> Iterator[Any]:
    """An object that has a text is a row. One that has none is opened, if it is a usual wrapper."""
    if isinstance(value, (list, tuple)):
        for inner in value:
            yield from rows_in(inner)
        return
    if not isinstance(value, dict):
        yield value
        return
    texts, wrappers, pages = _roles(tuple(value))
    for key in texts:
        if isinstance(value[key], str):
            whole = next((value[name] for name in _LONG_TEXTS if value.get(name)), None)
            long = isinstance(whole, dict) and (whole.get("full_text") or whole.get("text"))
            yield value | {"text": long} if long else value
            return
    for key in wrappers:
        if isinstance(value[key], dict):
            yield from rows_in({k: cell for k, cell in value.items() if k != key} | value[key])
            return
    for key in pages:
        if is_rows(value[key]):
            yield from rows_in([*_included_posts(value, value[key]), *value[key]])
            return
    yield value


def _included_posts(page: dict[str, Any], rows: list[Any]) -> list[Any]:
    """A search of X for a conversation lists its replies, and has its first post to one side."""
    included = page.get("includes")
    tweets: Any = included.get("tweets") if isinstance(included, dict) else None
    if not is_rows(tweets):
        return []
    absent = {str(r.get("conversation_id")) for r in rows} - {str(r.get("id")) for r in rows}
    return [tweet for tweet in tweets if str(tweet.get("id")) in absent]
