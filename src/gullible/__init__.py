"""Gullible: a crash-test lab for misinformation detectors."""

lazy from gullible.api.auditing import audit
lazy from gullible.api.demo import demo
lazy from gullible.api.evaluation import evaluate
lazy from gullible.api.hardening import compare, harden
lazy from gullible.api.options.model import ModelOptions
lazy from gullible.api.papers import reproduce, review, trees
lazy from gullible.api.reading import data
lazy from gullible.api.results import Report
lazy from gullible.api.scoring import predict, train
lazy from gullible.api.serving import serve
lazy from gullible.api.sources.models import load
lazy from gullible.api.wrong_labels import labels, noise
lazy from gullible.corpus.item import Item, Reply
lazy from gullible.corpus.options import ReadOptions
lazy from gullible.detectors.model import Model
lazy from gullible.errors import GullibleError
lazy from gullible.parallel import Workers
lazy from gullible.progress import show_progress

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
