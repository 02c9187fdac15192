"""How a defence knows its model again: scores on made-up items that hold none of the user's sentences."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gullible.corpus.item import Item
from gullible.detectors.protocol import Detector
from gullible.detectors.scoring import REPEAT_TOLERANCE, TOLERANCE, require_repeatable, score_each
from gullible.errors import ModelError
from gullible.seeds import rng_for
from gullible.text.tokens import is_word, tokenise
from gullible.text.vocabulary import Vocabulary

_PROBES = 24


def record_probes(detector: Detector, items: Sequence[Item], seed: int) -> list[dict[str, Any]]:
    """Each probe is a jumble of words that many items share."""
    rng = rng_for(seed, "probes")
    texts = (
        set(filter(is_word, tokenise(" ".join([item.content, *item.comments])[:3000])))
        for item in items[:3000]
    )
    words = Vocabulary.fit(texts, 1000, min_df=5).tokens[2:] or ["probe"]

    def jumble(length: int) -> str:
        return " ".join(rng.choice(words, length))

    probes = [
        Item(
            f"probe-{n}",
            jumble(25) if items[0].content else "",
            jumble(8) if items[0].title else "",
            [jumble(12) for _ in range(1 + n % 6)],
        )
        for n in range(_PROBES)
    ]
    scores = score_each(detector, probes)[0]
    require_repeatable(detector, probes, scores, TOLERANCE)  # all that a certificate has room for
    return [
        {
            "id": probe.id,
            "title": probe.title,
            "text": probe.text,
            "comments": probe.comments,
            "score": float(score),
        }
        for probe, score in zip(probes, scores, strict=True)
        if not np.isnan(score)
    ]


def require_same_model(detector: Detector, probes: Sequence[dict[str, Any]], where: object) -> None:
    items = [
        Item(probe["id"], probe["text"], probe["title"], probe["comments"]) for probe in probes
    ]
    scores = score_each(detector, items)[0]
    require_repeatable(detector, items, scores, TOLERANCE)
    if not np.allclose(scores, [probe["score"] for probe in probes], rtol=0, atol=REPEAT_TOLERANCE):
        raise ModelError(
            f"The defence in {where} was built for another model: its probe scores differ. Run `gullible harden` again."
        )
