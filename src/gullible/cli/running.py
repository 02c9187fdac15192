"""From parsed options to a call, and from its result or failure to the terminal."""

import inspect
import os
import sys
from contextlib import redirect_stdout
from typing import Any

import gullible
from gullible.api.parameters import GROUPS, KEYWORDS, LISTS, PAIRS, PARAMETERS, flag_of
from gullible.errors import GullibleError, IncompleteError
from gullible.printable import printable, without_secrets
from gullible.progress import show_progress
from gullible.storage.files import to_json


def _arguments(given: dict[str, Any]) -> dict[str, Any]:
    for name in LISTS.keys() & given.keys():
        try:
            given[name] = [LISTS[name](part.strip()) for part in given[name].split(",")]
        except ValueError:
            raise GullibleError(
                f"{flag_of(name)} takes numbers joined by commas, not {given[name]!r}."
            ) from None
    for name in given.keys() & PAIRS:
        if not all("=" in pair for pair in given[name]):
            declared = PARAMETERS[name]
            raise GullibleError(f"{flag_of(name)} takes {declared.metavar}. {declared.help}")
        given[name] = dict(pair.split("=", 1) for pair in given[name])
    for keyword, (group, fields) in GROUPS.items():
        if own := {field: given.pop(name) for name, field in fields.items() if name in given}:
            given[keyword] = getattr(gullible, group)(**own)
    return {KEYWORDS.get(name, name): value for name, value in given.items()}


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
            report = function(**_arguments(given))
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
