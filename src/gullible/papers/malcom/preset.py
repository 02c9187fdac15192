"""The paper's preprocessing and split."""

from dataclasses import dataclass, replace

from gullible.corpus.folds import Split, hold_out, require_classes, sample
from gullible.corpus.item import Item
from gullible.corpus.splits import split_corpus
from gullible.errors import GullibleError
from gullible.papers.result import Request
from gullible.text.tokens import LINK, tokenise


@dataclass(frozen=True)
class Setup:
    cleaned: Split
    raw: Split  # the same articles, with their comments as posted
    encoder: str | None
    quick: bool


def clean(item: Item) -> Item:
    """Section V-A2: no mentions, hashtags or links; English only; 5 to 20 tokens."""
    stripped = (
        [token for token in tokenise(comment) if token != LINK and token[0] not in "@#"]
        for comment in item.comments
    )
    kept = (
        tokens
        for tokens in stripped
        if 5 <= len(tokens) <= 20 and sum(map(str.isascii, tokens)) >= 0.7 * len(tokens)
    )
    return item.with_comments([" ".join(tokens) for tokens in kept])


def preset(request: Request) -> Setup:
    if request.corpus.kind != "thread":
        raise GullibleError(
            f"MALCOM needs threads with comments, and this data holds {request.corpus.kind}s."
        )
    given = (
        split_corpus(request.corpus, request.seed, test=request.test)
        if request.test
        else hold_out(request.corpus.labelled, 0.1, request.seed)
    )
    train, test = (
        sample(
            [item for item in items if clean(item).comments],
            most if request.quick else None,
            request.seed,
        )
        for items, most in ((given.train, 800), (given.test, 120))
    )
    require_classes(test, 2, "The test part, once comments are cleaned,")
    raw = Split(train, test, f"{given.method}; articles with no usable comment left out")
    return Setup(
        replace(raw, train=list(map(clean, train)), test=list(map(clean, test))),
        raw,
        request.encoder,
        request.quick,
    )
