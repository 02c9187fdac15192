"""Detectors map a batch of items to the probability that each is fake."""

from pkgutil import resolve_name

from gullible.errors import GullibleError
from gullible.plugins import plugins
lazy from gullible.detectors.protocol import BuiltIn

# Named here and imported on use, since most of them load PyTorch.
DETECTORS = {
    "bounded": "gullible.detectors.kernel.bounded:Bounded",
    "post": "gullible.detectors.kernel.post:Post",
    "ngrams": "gullible.detectors.kernel.ngrams:Ngrams",
    "tfidf": "gullible.detectors.tfidf:TfidfBaseline",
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
# Each is followed by the name or folder of a transformer to fine-tune.
FINE_TUNED = {
    "hf:": "gullible.detectors.fine_tuned.detector:FineTuned",
    "hf-post:": "gullible.detectors.fine_tuned.detector:FineTunedPost",
}
DEFAULTS = {"thread": "bounded", "article": "post", "account": "timeline"}


def pretrained_of(name: object) -> str | None:
    """The transformer that this detector fine-tunes, if it is such a one."""
    is_such = isinstance(name, str) and name.startswith(tuple(FINE_TUNED))
    return str(name).partition(":")[2] if is_such else None


def _code_of(name: str) -> str:
    if pretrained := pretrained_of(name):
        return FINE_TUNED[name.removesuffix(pretrained)]
    return DETECTORS.get(name, "")


def detector_class(name: str) -> type[BuiltIn]:
    if not _code_of(name):
        known = [*DETECTORS, *(f"{prefix}NAME" for prefix in FINE_TUNED)]
        raise GullibleError(f"No detector is called {name!r}. Choose from: {', '.join(known)}.")
    return resolve_name(_code_of(name))


def is_ours(name: str | None) -> bool:
    """Whether the detector's code is Gullible's. Only then does a fingerprint say what it does."""
    return _code_of(name or "").startswith("gullible.")
