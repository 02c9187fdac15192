"""Users' text, made safe to show."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey rather than show."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def without_secrets(address: str) -> str:
    """An address, with or without its scheme, less any password and query."""
    return re.sub(r"(^|//)(?![\w:]+://)\S*@|\?\S+", lambda match: match[1] or "", address)
