"""Character edits: TextBugger plants them, and the word recogniser learns to undo them."""

from collections.abc import Callable
from random import Random

_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_KEYBOARD = {
    key: (row[max(0, n - 1) : n] + row[n + 1 : n + 2]) for row in _ROWS for n, key in enumerate(row)
}
_LOOK_ALIKES = {
    "o": "0",
    "l": "1",
    "i": "1",
    "e": "3",
    "a": "4",
    "s": "5",
    "t": "7",
    "b": "6",
    "g": "9",
}


def insert_space(word: str, rng: Random) -> str:
    if not 2 <= len(word) <= 5:
        return word
    cut = rng.randrange(1, len(word))
    return f"{word[:cut]} {word[cut:]}"


def delete(word: str, rng: Random) -> str:
    if len(word) < 3:
        return word
    place = rng.randrange(1, len(word) - 1)
    return word[:place] + word[place + 1 :]


def swap(word: str, rng: Random) -> str:
    if len(word) < 5:
        return word
    place = rng.randrange(1, len(word) - 2)
    return word[:place] + word[place + 1] + word[place] + word[place + 2 :]


def substitute(word: str, rng: Random) -> str:
    """A character that looks like the right one, or lies beside it on the keyboard."""
    table = rng.choice((_LOOK_ALIKES, _KEYBOARD))
    if not (places := [place for place, letter in enumerate(word) if letter in table]):
        return word
    place = rng.choice(places)
    return word[:place] + rng.choice(table[word[place]]) + word[place + 1 :]


def could_replace(letter: str, other: str) -> bool:
    return other in _LOOK_ALIKES.get(letter, "") + _KEYBOARD.get(letter, "")


def add(word: str, rng: Random) -> str:
    place = rng.randrange(1, max(2, len(word)))
    return word[:place] + rng.choice("".join(_ROWS)) + word[place:]


Typo = Callable[[str, Random], str]
BUGS: tuple[Typo, ...] = (insert_space, delete, swap, substitute)
