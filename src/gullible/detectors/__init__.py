"""Detectors map a batch of items to the probability that each is fake."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from gullible.errors import GullibleError

if TYPE_CHECKING:
    from gullible.detectors.protocol import BuiltIn

# Named here and imported on use, since most of them load PyTorch.
DETECTORS = {
    "bounded": "gullible.detectors.bounded:Bounded",
    "post": "gullible.detectors.post:Post",
    "timeline": "gullible.detectors.timeline:Timeline",
    "cnn": "gullible.detectors.cnn:Cnn",
    "rnn": "gullible.detectors.rnn:Rnn",
    "textcnn": "gullible.detectors.textcnn:TextCnn",
    "csi": "gullible.detectors.csi:Csi",
    "defend": "gullible.detectors.defend:Defend",
    "hdsf": "gullible.detectors.hdsf:Hdsf",
    "hdsf-flat": "gullible.detectors.hdsf:FlatHdsf",
    "bert-pool": "gullible.detectors.bert_pool:BertPool",
    "bert-pool-posts": "gullible.detectors.bert_pool:BertPoolPosts",
}
DEFAULTS = {"thread": "bounded", "article": "post", "account": "timeline"}


def detector_class(name: str) -> "type[BuiltIn]":
    if name not in DETECTORS:
        raise GullibleError(f"No detector is called {name!r}. Choose from: {', '.join(DETECTORS)}.")
    return resolve_name(DETECTORS[name])


def is_ours(name: str | None) -> bool:
    """Whether the detector's code is Gullible's. Only then does a fingerprint say what it does."""
    return DETECTORS.get(name or "", "").startswith("gullible.")
