"""The command lines that an audit's report gives."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from gullible.api.options.parameters import GROUPS, PARAMETERS, flag_of
from gullible.corpus.item import Kind
from gullible.printable import without_secrets
from gullible.studies.audit.causes import SHORT
from gullible.studies.audit.settings import Settings

_SOURCES = ("model", "defence", "trained_on", "test", "split_by")
_KEPT = ("threshold", "unsure_margin", "limit", "max_calls", "seed", "encoder", "redact")


def _spelt(name: str, value: Any) -> str:
    """What was given in memory is left as a placeholder."""
    if (
        isinstance(value, list | tuple)
        and value
        and all(isinstance(part, str | int) for part in value)
    ):
        return ",".join(map(str, value))
    return str(value) if isinstance(value, str | int | float | os.PathLike) else name.upper()


def _command(command: str, options: Mapping[str, Any]) -> str:
    words = ["gullible", command]
    for name, value in options.items():
        if name == "data":
            words.append(_spelt(name, value))
        elif PARAMETERS[name].is_pairs:
            for key, own in (value or {}).items():
                words += [flag_of(name), f"{key}={'' if own is None else own}"]
        elif value is True:
            words.append(flag_of(name))
        elif value is not None and value is not False:
            words += [flag_of(name), _spelt(name, value)]
    return shlex.join(words)


def _changed(options: Any, flags: Mapping[str, str]) -> dict[str, Any]:
    """By flag, the fields of an object of options that are not at their defaults."""
    given = {flag: getattr(options, name) for flag, name in flags.items()} if options else {}
    return {
        f: value
        for f, value in given.items()
        if value not in (getattr(type(options), flags[f], None), (), {})
    }


def audit_commands(arguments: Mapping[str, Any], settings: Settings, kind: Kind) -> dict[str, str]:
    """The command that repeats an audit, and those that its report may advise."""
    sources = {"data": arguments["data"], "out": "run"} | {n: arguments[n] for n in _SOURCES}
    if isinstance(model := sources["model"], str) and "://" in model:
        sources["model"] = without_secrets(model)
    for group in ("model_options", "read"):
        sources |= _changed(arguments[group], GROUPS[group].fields)
    chosen = _changed(settings, {field.name: field.name for field in fields(settings)})
    files = {name: arguments[name] for name in ("comments", "baseline")}
    again = sources | {name: chosen.get(name) for name in _KEPT}
    hardening = sources | {name: chosen.get(name) for name in ("threshold", "seed", "encoder")}
    hardening["max_calls"] = arguments["max_calls"]
    if sources["model"] is None:
        is_stored = arguments["out"] and not settings.redact
        hardening["model"] = Path(arguments["out"], "model") if is_stored else "MODEL"
    hardening |= {"out": "defence", "defence": None}
    commands = {"repeat": _command("audit", sources | files | chosen | {"seed": settings.seed})}
    if settings.threat == "post":
        hardening |= {"out": "defence-post", "defences": "normalise"}
        return commands | {"normalise": _command("harden", hardening)}
    commands["harden"] = _command("harden", hardening)
    commands["short"] = _command("audit", again | {"out": "run-short", "max_length": SHORT})
    if kind != "account":
        commands["post"] = _command("audit", again | {"out": "run-post", "threat": "post"})
    return commands
