"""From parsed options to a call, and from its result or failure to the terminal."""

import inspect
import os
import sys
from contextlib import redirect_stdout
from typing import Any

import gullible
from gullible.api.options.parameters import GROUPS, PARAMETERS, flag_of, keyword_of
from gullible.errors import GullibleError, IncompleteError
from gullible.printable import printable, without_secrets
from gullible.progress import show_progress
from gullible.storage.files import to_json


def _value(name: str, given: Any) -> Any:
    """An option's value as Python takes it."""
    declared = PARAMETERS[name]
    if declared.is_pairs:
        if not all("=" in pair for pair in given):
            raise GullibleError(f"{flag_of(name)} takes {declared.metavar}. {declared.help}")
        return dict(pair.split("=", 1) for pair in given)
    if declared.parts is None:
        return given
    try:
        return [declared.parts(part.strip()) for part in given.split(",")]
    except ValueError:
        raise GullibleError(
            f"{flag_of(name)} takes numbers joined by commas, not {given!r}."
        ) from None


def _keywords(given: dict[str, Any]) -> dict[str, Any]:
    keywords = {keyword_of(name): _value(name, value) for name, value in given.items()}
    for keyword, (class_name, fields) in GROUPS.items():
        if own := {field: keywords.pop(name) for name, field in fields.items() if name in keywords}:
            keywords[keyword] = getattr(gullible, class_name)(**own)
    return keywords


def run(command: str, parsed: dict[str, Any]) -> int:
    given = {
        name: value for name, value in parsed.items() if value is not None and value is not False
    }
    as_json = given.pop("json", False)
    show_progress()
    try:
        if command == "audit" and not given.keys() & {"out", "dry_run"}:
            raise GullibleError("Missing option --out: the folder to write.")
        function = getattr(gullible, command)
        if "seed" not in inspect.signature(function).parameters:
            given.pop("seed", None)  # every command takes one, and some have nothing random
        with redirect_stdout(sys.stderr):  # whatever a user's model prints is not a result
            report = function(**_keywords(given))
        _show(to_json(report.result, indent=1) if as_json else repr(report))
    except GullibleError as error:
        return _fail(error.with_flags or str(error), error.exit_code)
    except (KeyboardInterrupt, MemoryError, OSError) as error:
        return _fail(
            f"Stopped by {type(error).__name__}. {error}".strip()
            + " The same command resumes the run.",
            IncompleteError.exit_code,
        )
    except BaseException as error:  # Python's own exit code, 1, would say that a gate failed
        return _fail(
            f"Gullible failed unexpectedly, with {type(error).__name__}: {without_secrets(str(error))}. "
            f"Calling gullible.{command}() from Python shows where.",
            IncompleteError.exit_code,
        )
    return int(report.exit_code)


def _show(text: str) -> None:
    encoding = sys.stdout.encoding
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except BrokenPipeError:  # as under `| head`; the exit code must still speak for the run
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, code: int) -> int:
    print(f"Error: {printable(message)}", file=sys.stderr)
    return code
