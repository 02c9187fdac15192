"""An audit with none of the data's text or ids in it."""

import hashlib
import hmac
from collections.abc import Sequence
from dataclasses import replace

from gullible.attacks.plans import Attempt
from gullible.corpus.item import Item
from gullible.studies.audit.result import Audit

_HIDDEN = "[redacted]"
_ERROR = "The model raised an error."  # an exception's message may quote the text that caused it


def pseudonyms(items: Sequence[Item]) -> dict[str, str]:
    """A name for each id, which is the same in any audit of the same items.

    It is keyed on all of their text, so without the data a guessed id cannot be checked.
    """
    secret = hashlib.sha256()
    for item in sorted(items, key=lambda item: item.id):
        secret.update(ascii((item.id, item.title, item.text, *item.comments)).encode())
    return {
        item.id: "item-"
        + hmac.digest(secret.digest(), ascii(item.id).encode(), "sha256").hex()[:16]
        for item in items
    }


def redacted(audit: Audit) -> Audit:
    names = {outcome.id: outcome.key for outcome in audit.items}

    def hidden(attempt: Attempt) -> Attempt:
        return replace(
            attempt,
            id=names[attempt.id],
            added=[_HIDDEN] * len(attempt.added),
            elsewhere=attempt.elsewhere and [_HIDDEN] * len(attempt.elsewhere),
            title=attempt.title and _HIDDEN,
            text=attempt.text and _HIDDEN,
            replies=None,
            error=attempt.error and _ERROR,
        )

    return replace(
        audit,
        errors={names[name]: _ERROR for name in audit.errors},
        items=[replace(outcome, id=outcome.key) for outcome in audit.items],
        attempts=list(map(hidden, audit.attempts)),
        causes=replace(audit.causes, words={}, comments={}, slices={}),
        examples=[],
    )
