"""Quoting what a model or a server said, in a message that may be saved or shown."""

import re
import traceback

from gullible.printable import printable, without_secrets

_LONGEST = 500  # characters
_ADDRESS = re.compile(r"://|\?\w+=")


def quoted(text: str) -> str:
    """One short, printable line, in which no address has its credentials or query."""
    words = text[: 8 * _LONGEST].split()
    line = printable(" ".join(without_secrets(w) if _ADDRESS.search(w) else w for w in words))
    return line if len(line) <= _LONGEST else f"{line[:_LONGEST]}..."


def message_of(error: BaseException) -> str:
    """The quoted message, even of an exception whose `__str__` fails."""
    return quoted(str(traceback.TracebackException(type(error), error, None)))
