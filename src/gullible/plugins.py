"""Attacks, detectors, defences and readers that other packages add, by entry point."""

from collections.abc import Container
from functools import cache
from importlib.metadata import EntryPoints, entry_points


@cache
def _installed() -> EntryPoints:
    return entry_points()


def plugins(kind: str, taken: Container[str]) -> dict[str, str]:
    """Each name in the group `gullible.KIND`, with its `module:attribute`. None replaces a built-in."""
    found = _installed().select(group=f"gullible.{kind}")
    return {
        point.name: point.value
        for point in sorted(found, key=lambda p: p.name)
        if point.name not in taken
    }
