"""What in a corpus would make a score a lie."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gullible.corpus.duplicates import duplicate_clusters
from gullible.corpus.item import Corpus, Item, is_fake
from gullible.corpus.notes import some
from gullible.stats import auc

_TELLING_AUC = 0.8
_BOILERPLATE_COPIES = 3
_SHORTCUTS: dict[str, Callable[[Item], int]] = {
    "the length of the text": lambda item: len(item.content),
    "the number of comments": lambda item: len(item.comments),
    "the length of the id": lambda item: len(item.id),
    "whether there is a title": lambda item: bool(item.title),
}


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    ids: Sequence[str] = ()


def duplicate_groups(items: Sequence[Item]) -> list[list[Item]]:
    groups: dict[int, list[Item]] = defaultdict(list)
    for item, cluster in zip(items, duplicate_clusters(items), strict=True):
        groups[cluster].append(item)
    return [group for group in groups.values() if len(group) > 1]


def has_conflict(group: Sequence[Item]) -> bool:
    return len({item.label for item in group} - {None}) > 1


def _early_comments(item: Item) -> int:
    if not (posted := item.time):
        return 0
    day = posted.replace(hour=0, minute=0, second=0, microsecond=0)  # as a bare date is read
    return sum(bool(r.time and r.time < posted and r.time != day) for r in item.described)


def check_corpus(corpus: Corpus) -> list[Finding]:
    groups = duplicate_groups(corpus.items)
    findings = []
    for kind, chosen, consequence in (
        ("duplicates", groups, "are near-duplicates; our own splits keep each group on one side"),
        (
            "split-leak",
            [group for group in groups if {item.split for item in group} >= {"train", "test"}],
            "are near-duplicates across the `split` column, which flatters a score; --split-by duplicates avoids it",
        ),
        (
            "conflict",
            list(filter(has_conflict, groups)),
            "are near-duplicates whose labels conflict",
        ),
    ):
        if ids := [item.id for group in chosen for item in group]:
            findings.append(
                Finding(kind, f"{len(ids):,} items in {len(chosen):,} groups {consequence}.", ids)
            )

    labels = {item.id: item.label for item in corpus.labelled}
    twins = [name for name, label in labels.items() if labels.get(f"{name}#2", label) != label]
    if both := [*corpus.conflicts, *twins]:
        message = f"Label conflict: {len(both):,} ids are given with both labels ({some(both, 5)}). Where their rows are otherwise the same, the item is kept with no label."
        findings.append(Finding("conflict", message, both))
    if early := {item.id: count for item in corpus.items if (count := _early_comments(item))}:
        message = f"{sum(early.values()):,} comments are dated before their post, in {len(early):,} threads: a date is wrong, or they do not answer it."
        findings.append(Finding("early-comments", message, list(early)))

    copies = Counter(item.text for item in corpus.items if item.text)
    repeated = [item for item in corpus.items if copies[item.text] >= _BOILERPLATE_COPIES]
    if repeated:
        text, count = copies.most_common(1)[0]
        message = f"{len(repeated):,} items repeat a text word for word, as boilerplate does. {count} say {text[:60]!r}."
        findings.append(Finding("boilerplate", message, [item.id for item in repeated]))

    truth = is_fake(corpus.labelled)
    if min(truth.sum(), (~truth).sum()) >= 10:
        for name, measure in _SHORTCUTS.items():
            area = auc(truth, np.array([measure(item) for item in corpus.labelled]))
            if max(area, 1 - area) >= _TELLING_AUC:
                message = (
                    f"The label is given away by {name} alone (AUC {max(area, 1 - area):.2f})."
                )
                findings.append(Finding("shortcut", message))
    return findings
