"""The failures that a user can act on. The command line prints them without a traceback."""


class GullibleError(Exception):
    """Bad input or usage."""

    exit_code = 2
    with_flags: str | None = None  # the message for the command line, once Python's names keywords


class ModelError(GullibleError):
    """A model breaks the detector contract, so nothing measured on it would mean anything."""


class ItemError(ModelError):
    """A model raised on a batch. An audit counts the item at fault and goes on."""


class IncompleteError(GullibleError):
    """The work stopped part-way. The same command resumes it."""

    exit_code = 3
