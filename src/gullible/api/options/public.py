"""What every public function does: it checks its arguments, takes a device, and fails in Python's terms."""

import functools
import inspect
import numbers
import re
import textwrap
import types
import typing
from collections.abc import Callable, Collection
from typing import Any

from gullible.api.options.parameters import GROUPS, PARAMETERS, flag_of, keyword_of
from gullible.errors import GullibleError
from gullible.hardware import using_device

_EXTRA_OF = dict.fromkeys(["starlette", "uvicorn"], "serve") | dict.fromkeys(
    ["torch", "transformers", "tokenizers", "huggingface_hub", "sentence_transformers"], "neural"
)
_NUMBERS: dict[Any, Any] = {int: numbers.Integral, float: numbers.Real}
_KEYWORD_OF = {flag_of(name): f"`{keyword_of(name)}`" for name in PARAMETERS} | {
    flag_of(name): f"`{kind}.{field}`"
    for kind, fields in GROUPS.values()
    for name, field in fields.items()
}
# A whole command line is left as it is, and so is a quoted value.
_FLAGS = re.compile(r"gullible [a-z]+[^`\n]*|(?<=\s)'[^'\n]*'|(?<![\w-])(--[a-z-]*[a-z]|-k\b)")


def in_keywords(text: str) -> str:
    """Messages are written for the command line. This names each flag as Python does."""
    return _FLAGS.sub(lambda match: _KEYWORD_OF.get(match[1], match[0]), text)


def _fits(value: object, hint: Any) -> bool:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return any(_fits(value, part) for part in parts)
    if origin is typing.Literal:
        return isinstance(value, str)  # which ones are allowed is said where it is used
    if getattr(origin, "__name__", "") == "Sequence":
        is_list = isinstance(value, Collection) and not isinstance(value, str)
        return is_list and all(_fits(each, parts[0]) for each in typing.cast(Any, value))
    if getattr(origin, "__name__", "") == "Iterable":
        return hasattr(value, "__iter__") or hasattr(value, "__getitem__")
    if hint is bool:
        return value in (True, False, None)
    return hint is Any or isinstance(value, _NUMBERS.get(hint, origin or hint))


def _described(name: str) -> str:
    if name in GROUPS:
        kind, fields = GROUPS[name]
        each = (f"`{field}`: {PARAMETERS[option].help}" for option, field in fields.items())
        return f"A `gullible.{kind}`. {' '.join(each)}"
    return PARAMETERS[name].help if name in PARAMETERS else ""


def _require_valid(name: str, value: Any, hint: Any) -> None:
    if not _fits(value, hint):
        raise GullibleError(f"`{name}` cannot be {value!r:.60}. {_described(name)}")
    minimum = PARAMETERS[name].minimum if name in PARAMETERS else None
    if minimum is not None and value is not None and value < minimum:
        raise GullibleError(f"{flag_of(name)} must be {minimum} or more.")


def _missing_extra(package: str) -> GullibleError:
    extra = _EXTRA_OF[package]
    message = f"This needs the {extra} extra, since {package} is not installed."
    if extra == "neural":
        message += " Your own model, and the detectors tfidf, ngrams and timeline, work without it."
    return GullibleError(
        f'{message} To add it, run in a clone of Gullible: pip install ".[{extra}]"'
    )


def public[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """A parameter that the docstring does not describe itself gets its text from `PARAMETERS`."""
    signature, hints = inspect.signature(function), function.__annotations__

    @functools.wraps(function)
    def checked(*positional: P.args, **keywords: P.kwargs) -> T:
        try:
            try:
                given = signature.bind(*positional, **keywords).arguments
            except TypeError as error:
                raise GullibleError(f"{function.__name__}() {error}.") from None
            for name, value in given.items():
                _require_valid(name, value, hints[name])
            with using_device(given.get("device")):
                return function(*positional, **keywords)
        except GullibleError as error:
            error.with_flags = error.with_flags or str(error)
            error.args = (in_keywords(error.with_flags),)
            raise
        except ModuleNotFoundError as error:
            if error.name not in _EXTRA_OF:
                raise
            raise _missing_extra(error.name) from None

    summary = inspect.getdoc(function) or ""
    lines = [
        textwrap.fill(
            f"{name}: {in_keywords(_described(name))}",
            96,
            initial_indent=" " * 4,
            subsequent_indent=" " * 8,
        )
        for name in signature.parameters
        if f"    {name}: " not in summary
    ]
    checked.__doc__ = "\n".join([summary if "Args:" in summary else f"{summary}\n\nArgs:", *lines])
    return checked
