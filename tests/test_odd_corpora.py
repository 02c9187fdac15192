"""Corpora unlike the usual ones give a result or a clear error, from every command."""

import contextlib
from dataclasses import replace

import pytest

import gullible
from gullible import GullibleError


def han(text):
    return "".join(chr(0x4E00 + sum(map(ord, word)) * 7 % 9000) for word in text.split())


ODD = {
    "twenty items": lambda items: items[:20],
    "no spaces": lambda items: [
        replace(i, text=han(i.text), comments=list(map(han, i.comments))) for i in items[:200]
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
WORKS = {"no spaces", "emoji replies", "some empty"}


@pytest.mark.parametrize("name", ODD)
def test_no_traceback(name, corpus, tmp_path):
    items = ODD[name](corpus.items)
    for job in (
        lambda: gullible.train(items),
        lambda: gullible.labels(items),
        lambda: gullible.audit(items, tmp_path / "run"),
        lambda: gullible.harden(
            items, tmp_path / "hard", model=tmp_path / "run/model", defences="coherency,certify"
        ),
    ):
        with contextlib.nullcontext() if name in WORKS else contextlib.suppress(GullibleError):
            assert "nan" not in repr(job())
