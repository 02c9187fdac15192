"""A behavioural fingerprint, by which a stored defence recognises its model: scores on probe items.

A probe has a real item's id and the shape of its metadata, for a model that looks those up. Its
texts are random common words, so that none of the user's sentences is stored.
"""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any

import numpy as np

from gullible.corpus.folds import sample
from gullible.corpus.item import Item, Reply
from gullible.detectors.protocol import Detector
from gullible.detectors.scoring import REPEAT_TOLERANCE, TOLERANCE, require_repeatable, score_each
from gullible.errors import ModelError
from gullible.progress import note
from gullible.seeds import rng_for
from gullible.text.tokens import is_word, tokenise
from gullible.text.vocabulary import Vocabulary

PROBES = 24
_SHARED_BY = 5  # items; a word or a value that fewer have could tell of one of them
_NOISY_TOLERANCE = 0.1  # of the median probe, for a model with random output
_TIME = "$time"


def _strings(value: Any) -> set[str]:
    if isinstance(value, Mapping | list | tuple):
        return set().union(*map(_strings, value.values() if isinstance(value, Mapping) else value))
    return {value} if isinstance(value, str) else set()


def _as_json(value: Any, disguise: Callable[[str], str]) -> Any:
    if isinstance(value, Mapping):
        return {str(name): _as_json(each, disguise) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(each, disguise) for each in value]
    if isinstance(value, datetime):
        return {_TIME: value.isoformat()}
    if isinstance(value, int | float):
        return value if np.isfinite(float(value)) else None
    return None if value is None else disguise(str(value))


def _as_item(probe: Mapping[str, Any]) -> Item:
    own = json.loads(
        json.dumps(probe),
        object_hook=lambda cells: datetime.fromisoformat(cells[_TIME]) if _TIME in cells else cells,
    )
    replies = [Reply(**reply) for reply in own.get("replies", ())]
    described = [replace(reply, text=c) for reply, c in zip(replies, own["comments"], strict=False)]
    texts = own["id"], own["text"], own["title"], own["comments"]
    return Item(*texts, extra=own.get("extra", {}), described=described)


def record_probes(
    detector: Detector, items: Sequence[Item], seed: int, noisy: bool
) -> list[dict[str, Any]]:
    rng, items = rng_for(seed, "probes"), sample(items, 3000, seed)
    texts = (
        set(filter(is_word, tokenise(" ".join([item.content, *item.comments])[:3000])))
        for item in items
    )
    words = Vocabulary.fit(texts, 1000, min_df=_SHARED_BY).tokens[2:] or ["probe"]
    values = Counter(
        text for i in items for text in _strings([i.extra, *(r.extra for r in i.described[:6])])
    )

    def jumble(length: int) -> str:
        return " ".join(rng.choice(words, length))

    def disguise(text: str) -> str:
        return text if values[text] >= _SHARED_BY or not text else jumble(2)

    def probe(item: Item, most: int) -> dict[str, Any]:
        replies = item.replies[:most] if item.described else []
        return {
            "id": item.id,
            "title": jumble(8) if item.title else "",
            "text": jumble(25) if item.text else "",
            "comments": [jumble(12) for _ in item.comments[:most]],
            "extra": _as_json(item.extra, disguise),
            "replies": [_as_json(asdict(replace(r, text="")), disguise) for r in replies],
        }

    probes = [probe(item, 1 + n % 6) for n, item in enumerate(sample(items, PROBES, seed))]
    asked = list(map(_as_item, probes))
    scores = score_each(detector, asked, trusted=True)[0]
    try:  # as whoever opens the defence will
        require_repeatable(detector, asked, scores, TOLERANCE)
    except ModelError:
        noisy = True
    if np.isnan(scores).all():
        note("The model failed on every probe, so this defence cannot tell it from another model.")
    scored = zip(probes, scores.tolist(), strict=True)
    return [own | {"score": p, "noisy": noisy} for own, p in scored if not np.isnan(p)]


def require_same_model(detector: Detector, probes: Sequence[dict[str, Any]], where: object) -> None:
    """A probe on which the model now fails, as on an id that its store has dropped, says nothing."""
    items = list(map(_as_item, probes))
    scores = score_each(detector, items)[0]
    gaps = np.abs(scores - [probe["score"] for probe in probes])[~np.isnan(scores)]
    if any(probe.get("noisy") for probe in probes):
        is_same = np.median(gaps) <= _NOISY_TOLERANCE
    else:
        require_repeatable(detector, items, scores, TOLERANCE)  # a certificate allows no more
        is_same = (gaps <= REPEAT_TOLERANCE).all()
    if not is_same:
        raise ModelError(
            f"The defence in {where} was built for another model: its probe scores differ. Run the same `gullible harden` command again."
        )
