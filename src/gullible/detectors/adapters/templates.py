"""The user's templates, in Jinja: a prompt, or the layout that a model was trained on.

A template is compiled once, and an item's text is only ever a value in it.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

lazy from jinja2 import StrictUndefined, TemplateSyntaxError, Undefined, meta
lazy from jinja2.sandbox import ImmutableSandboxedEnvironment

from gullible.corpus.item import Item
from gullible.errors import GullibleError

FIELDS: dict[str, Callable[[Item], Any]] = {
    name: attrgetter(name) for name in "id title text comments replies extra".split()
} | {"post": attrgetter("content")}

# One text, a pair of texts, or the columns of a data frame. On the command line, the last two are JSON.
LayoutSource = str | Sequence[str] | Mapping[str, str]


def _joined(value: Any) -> Any:
    return "\n".join(map(str, value)) if isinstance(value, list | tuple) else value


@cache
def _jinja() -> ImmutableSandboxedEnvironment:
    jinja = ImmutableSandboxedEnvironment(
        undefined=StrictUndefined, finalize=lambda value: "" if value is None else _joined(value)
    )
    jinja.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "default": str}
    return jinja


class Template:
    """A list, such as `comments`, is written a line each."""

    def __init__(self, source: str, what: str) -> None:
        self.source, self.what = source, what
        try:
            self._names = meta.find_undeclared_variables(_jinja().parse(source))
            self._template = _jinja().from_string(source)
        except TemplateSyntaxError as error:
            raise GullibleError(f"{what}, line {error.lineno}: {error.message}") from None
        if not self._names or self._names - FIELDS.keys():
            raise GullibleError(
                f"{what} names {', '.join(sorted(self._names - FIELDS.keys())) or 'no field'}. "
                f"Write a field in double braces, as {{{{ text }}}}. The fields are {', '.join(FIELDS)}."
            )
        alone = re.fullmatch(r"{{((?:(?!}}).)*)}}", source)
        self._expression = alone and _jinja().compile_expression(alone[1].strip("-"), False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Template, (self.source, self.what)

    def _values(self, item: Item, fields: Mapping[str, Callable[[Item], Any]]) -> dict[str, Any]:
        return {name: fields[name](item) for name in self._names}

    def text(self, item: Item) -> str:
        return self._template.render(self._values(item, FIELDS))

    def cell(self, item: Item) -> Any:
        """A template that is one expression keeps its value's type, as a column of numbers needs."""
        if not self._expression:
            return self.text(item)
        value = self._expression(self._values(item, FIELDS))
        return str(value) if isinstance(value, Undefined) else _joined(value)  # `str` raises

    def module(self, item: Item, fields: Mapping[str, Callable[[Item], Any]]) -> Any:
        """As a string it is the rendered text. Its attributes are what the template has `set`."""
        return self._template.make_module(self._values(item, fields))


def read_layout(source: LayoutSource) -> list[Template] | dict[str, Template]:
    parts: Any = source
    if isinstance(source, str):
        try:
            parts = json.loads(source)
        except ValueError as error:
            if re.match(r"""\s*[\[{]\s*["']""", source) and source.rstrip()[-1] in "]}":
                raise GullibleError(f"--layout is not valid JSON: {error}") from None
        parts = parts if isinstance(parts, list | dict) else [source]
    values = list(parts.values() if isinstance(parts, Mapping) else parts)
    if not values or not all(isinstance(value, str) for value in values):
        raise GullibleError("--layout is a template, a list of two, or one for each column's name.")
    templates = [Template(value, "--layout") for value in values]
    return dict(zip(parts, templates, strict=True)) if isinstance(parts, Mapping) else templates
