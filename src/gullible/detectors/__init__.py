"""Detectors map a batch of items to the probability that each is fake."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from gullible.errors import GullibleError
from gullible.plugins import plugins

if TYPE_CHECKING:
    from gullible.detectors.protocol import BuiltIn

# Named here and imported on use, since most of them load PyTorch.
DETECTORS = {
    "bounded": "gullible.detectors.kernel.bounded:Bounded",
    "post": "gullible.detectors.kernel.post:Post",
    "ngrams": "gullible.detectors.kernel.ngrams:Ngrams",
    "timeline": "gullible.detectors.kernel.timeline:Timeline",
    "cnn": "gullible.detectors.neural.cnn:Cnn",
    "rnn": "gullible.detectors.neural.rnn:Rnn",
    "textcnn": "gullible.detectors.neural.textcnn:TextCnn",
    "csi": "gullible.detectors.neural.csi:Csi",
    "defend": "gullible.detectors.neural.defend:Defend",
    "hdsf": "gullible.detectors.neural.hdsf:Hdsf",
    "hdsf-flat": "gullible.detectors.neural.hdsf:FlatHdsf",
    "bert-pool": "gullible.detectors.neural.bert_pool:BertPool",
    "bert-pool-posts": "gullible.detectors.neural.bert_pool:BertPoolPosts",
}
DETECTORS |= plugins("detectors", DETECTORS)
DEFAULTS = {"thread": "bounded", "article": "post", "account": "timeline"}


def detector_class(name: str) -> "type[BuiltIn]":
    if name not in DETECTORS:
        raise GullibleError(f"No detector is called {name!r}. Choose from: {', '.join(DETECTORS)}.")
    return resolve_name(DETECTORS[name])


def is_ours(name: str | None) -> bool:
    """Whether the detector's code is Gullible's. Only then does a fingerprint say what it does."""
    return DETECTORS.get(name or "", "").startswith("gullible.")
