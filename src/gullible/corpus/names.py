"""The label and the split that the name of a file or folder plainly holds."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import reduce
from operator import and_
from typing import Literal
from urllib.parse import unquote

from gullible.corpus.rows.classes import FAKE_WORDS, REAL_WORDS

SPLITS: dict[str, Literal["train", "test"]] = {"test": "test", "testing": "test"}
SPLITS |= dict.fromkeys(["train", "training", "val", "valid", "validation", "dev"], "train")
CLASS_WORDS = FAKE_WORDS | REAL_WORDS | {"true", "false", "satire", "unverified"}
HOW_TO_LABEL = (
    "Name their column with --column label=NAME. A file's name is a label only beside one of the "
    "other class, so give the folder that holds both."
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def words(name: str) -> list[str]:
    """`NewsFakeCOVID-19` has news, fake and covid; `non-rumor` is one word."""
    spaced = " ".join(_WORD.findall(name)).lower()
    return re.sub(r"\b(non|not) ", r"\1", spaced).split()


def own_words(paths: Sequence[str], wanted: Collection[str]) -> list[list[str]]:
    """Each path's wanted words. One that all paths share, as in `fake_news/`, tells nothing."""
    found = [Counter(word for word in words(path) if word in wanted) for path in paths]
    shared = reduce(and_, found) if found else Counter()
    return [list(own - shared) for own in found]


def cells_from_names(paths: Sequence[str]) -> list[dict[str, str]]:
    """For each of a corpus's paths, its `label` and `split`, and any folder such as `lang=en`."""
    labels, splits = (
        [own[0] if len(own) == 1 else "" for own in own_words(paths, wanted)]
        for wanted in (CLASS_WORDS, SPLITS)
    )
    if len(set(labels) - {""}) < 2:  # beside `train.csv`, `real_world.csv` is not a class
        labels = [w * p.lower().endswith(w) for w, p in zip(labels, paths, strict=True)]
    return [
        {name: cell for name, cell in (("label", label), ("split", split)) if cell}
        | {name: unquote(cell) for name, cell in re.findall(r"([^/=]+)=([^/]+)/", path)}
        for path, label, split in zip(paths, labels, splits, strict=True)
    ]
