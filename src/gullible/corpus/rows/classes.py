"""Which of a file's label values mean fake, and which real."""

from collections.abc import Mapping
from functools import lru_cache

from gullible.corpus.fields import FAKE_FLAGS, REAL_FLAGS, plain
from gullible.corpus.item import Label
from gullible.corpus.options import ReadOptions
from gullible.errors import GullibleError

FAKE_WORDS = set(
    "fake fakenews rumour rumours rumor rumors spreader misinformation disinformation hoax unreliable falso".split()
)
REAL_WORDS = set(
    "real realnews nonrumour nonrumours nonrumor nonrumors nonspreader notfake genuine legit legitimate reliable verdadero".split()
)
_YES, _NO = {"1", "true", "yes", "y", "t"}, {"0", "false", "no", "n", "f"}


@lru_cache(maxsize=1024)
def label_key(value: str) -> str:
    """Spellings of one label, such as `Non-Rumour` and `non_rumour` or `1.0` and `1`, agree."""
    value = value.strip().removesuffix(".0")
    return value if value.lstrip("-").replace(".", "").isdigit() else plain(value) or value


def _named(values: str | None, examples: Mapping[str, str], option: str) -> set[str]:
    """Those of the given labels that the file has: one list can serve a train and a test file."""
    keys = {label_key(value) for value in values.split(",")} if values else set()
    if not keys & set(examples):  # a spreadsheet turns 1 into TRUE, and back
        keys |= {alike for group in (_YES, _NO) if keys & group for alike in group}
    if keys and not keys & set(examples) and len(examples) > 1:
        raise GullibleError(
            f"{option} {values}: no row has that label. The labels are:{_shown(examples)}"
        )
    return keys & set(examples)


def _shown(examples: Mapping[str, str]) -> str:
    return "".join(f"\n  {example}" for example in list(examples.values())[:10])


def assign_classes(
    examples: Mapping[str, str], column: str, options: ReadOptions
) -> dict[str, Label]:
    """Label key -> class, given a row to show for each key. Keys left out are other classes."""
    keys = set(examples)
    fake = _named(options.fake_label, examples, "--fake-label")
    real = _named(options.real_label, examples, "--real-label")
    if fake & real:
        raise GullibleError(f"The label {min(fake & real)} cannot be both fake and real.")
    if not options.fake_label:
        fake = keys & FAKE_WORDS
        if plain(column) in FAKE_FLAGS + REAL_FLAGS:
            fake |= keys & (_YES if plain(column) in FAKE_FLAGS else _NO)
        if not fake and (real or "real" in keys) and len(keys - real - REAL_WORDS) == 1:
            fake = (keys - real - REAL_WORDS) & (keys if real else {"false"})
        fake -= real
    if not options.real_label:
        rest = keys - fake
        real = rest & REAL_WORDS
        if plain(column) in FAKE_FLAGS + REAL_FLAGS:
            real |= rest & (_NO if plain(column) in FAKE_FLAGS else _YES)
        real |= rest & (_NO if fake & _YES else _YES if fake & _NO else set())
        if fake and not real:
            real = rest if options.fake_label and len(rest) == 1 else rest & {"true"}
    unplaced = keys - fake - real
    if unplaced and (
        not (fake and real)
        or (unplaced & (_YES | _NO) and not (options.fake_label or options.real_label))
    ):
        wanted = "--real-label" if fake and not real else "--fake-label"
        raise GullibleError(
            f"The labels in `{column}` do not say which class is {wanted[2:6]}; well-known corpora use "
            f"0/1 and true/false both ways. A row of each:{_shown(examples)}\n"
            f"Give {wanted} VALUE (several joined by commas), or --column label=NAME for another column."
        )
    classes: dict[str, Label] = dict.fromkeys(fake, "fake")
    return classes | dict.fromkeys(real, "real")
