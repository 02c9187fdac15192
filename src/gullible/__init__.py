"""Gullible: a crash-test lab for misinformation detectors."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gullible.api.auditing import audit
    from gullible.api.demo import demo
    from gullible.api.evaluation import evaluate
    from gullible.api.hardening import compare, harden
    from gullible.api.options.model import ModelOptions
    from gullible.api.papers import reproduce, review, trees
    from gullible.api.reading import data
    from gullible.api.results import Report
    from gullible.api.scoring import predict, train
    from gullible.api.serving import serve
    from gullible.api.sources.models import load
    from gullible.api.wrong_labels import labels, noise
    from gullible.corpus.item import Item, Reply
    from gullible.corpus.options import ReadOptions
    from gullible.detectors.model import Model
    from gullible.errors import GullibleError
    from gullible.parallel import Workers
    from gullible.progress import show_progress

# Names load on first use, so that `import gullible` costs nothing.
_HOMES = {
    "api.auditing": "audit",
    "api.hardening": "compare harden",
    "api.demo": "demo",
    "api.options.model": "ModelOptions",
    "api.sources.models": "load",
    "api.papers": "reproduce review trees",
    "api.reading": "data",
    "api.results": "Report",
    "api.evaluation": "evaluate",
    "api.scoring": "predict train",
    "api.serving": "serve",
    "api.wrong_labels": "labels noise",
    "corpus.item": "Item Reply",
    "corpus.options": "ReadOptions",
    "detectors.model": "Model",
    "errors": "GullibleError",
    "progress": "show_progress",
    "parallel": "Workers",
}
__all__ = [
    "GullibleError",
    "Item",
    "Model",
    "ModelOptions",
    "ReadOptions",
    "Reply",
    "Report",
    "Workers",
    "audit",
    "compare",
    "data",
    "demo",
    "evaluate",
    "harden",
    "labels",
    "load",
    "noise",
    "predict",
    "reproduce",
    "review",
    "serve",
    "show_progress",
    "train",
    "trees",
]


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"gullible.{module}"), name)
    raise AttributeError(f"module 'gullible' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
