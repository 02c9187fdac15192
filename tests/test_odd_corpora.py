"""Corpora unlike the usual ones give a result or a clear error, from every command."""

from contextlib import nullcontext
from dataclasses import replace

import pytest

import gullible
from gullible import GullibleError


def han(text):
    return "".join(chr(0x4E00 + sum(map(ord, word)) * 7 % 9000) for word in text.split())


ODD = {
    "twenty items": lambda items: items[:20],
    "no spaces": lambda items: [
        replace(i, text=han(i.text), comments=list(map(han, i.comments))) for i in items[:140]
    ],
    "emoji replies": lambda items: [
        i.with_comments(["\N{THINKING FACE}" if i.label == "fake" else "\N{THUMBS UP SIGN}"])
        for i in items[:100]
    ],
    "two replies in all": lambda items: [
        i.with_comments([f"one{n}"] * (n < 2)) for n, i in enumerate(items[:100])
    ],
    "few fakes": lambda items: [i for n, i in enumerate(items) if i.label == "real" or n < 30],
    "some empty": lambda items: [
        replace(i, text="" if n % 5 == 0 else i.text) for n, i in enumerate(items[:100])
    ],
    "one story": lambda items: [
        replace(i, text=f"{items[0].text} {n}") for n, i in enumerate(items[:60])
    ],
    "one class": lambda items: items[:80:2],
}
# The commands that are refused, and the cause that they must give. All else must work.
REFUSED = {
    "few fakes": ({"audit"}, "at or below chance.*threshold"),
    "one story": ({"train", "audit"}, "No item is left to test on"),
    "one class": ({"train", "labels", "audit"}, "at least 4 items of each class"),
}


@pytest.mark.parametrize("name", ODD)
def test_each_command_works_or_names_the_cause(name, corpus, tmp_path):
    items, (refused, cause) = ODD[name](corpus.items), REFUSED.get(name, ((), ""))
    jobs = {
        "train": lambda: gullible.train(items),
        "labels": lambda: gullible.labels(items),
        "audit": lambda: gullible.audit(items, tmp_path / "run", k=1, limit=6),
    }
    if "audit" not in refused:
        jobs["harden"] = lambda: gullible.harden(
            items, tmp_path / "hard", model=tmp_path / "run/model", defences="coherency,certify"
        )
    for command, job in jobs.items():
        with pytest.raises(GullibleError, match=cause) if command in refused else nullcontext():
            assert "nan" not in repr(job())
