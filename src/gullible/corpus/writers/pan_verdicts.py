"""Verdicts in PAN 2020's official output format."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from gullible.corpus.item import Item
from gullible.errors import GullibleError
from gullible.storage.files import write_bytes
from gullible.storage.outputs import require_apart

_SAFE_NAME = re.compile(r"\w[\w.-]{0,99}")


def write_verdicts(
    folder: Path,
    calls: Sequence[tuple[Item, bool]],
    lang: str | None,
    force: bool,
    inputs: Collection[Path],
) -> None:
    """The official output: `<lang>/<id>.xml` for each account. It has no place for `unsure`."""
    files: dict[str, tuple[str, str]] = {}
    for item, spreader in calls:
        language = item.lang or lang
        if not language:
            raise GullibleError("The PAN format needs each account's language. Give --lang.")
        name = f"{language}/{item.id}.xml"
        if (
            not (_SAFE_NAME.fullmatch(item.id) and _SAFE_NAME.fullmatch(language))
            or name.casefold() in files
        ):
            raise GullibleError(
                f"The account {item.id!r} in {language!r} cannot name a file of its own. Write .csv instead."
            )
        files[name.casefold()] = (
            name,
            f'<author id="{item.id}" lang="{language}" type="{int(spreader)}"/>\n',
        )
    require_apart([folder / name for name, _ in files.values()], inputs)
    for name, content in files.values():
        old = (folder / name).read_bytes() if (folder / name).is_file() else content.encode()
        if old != content.encode() and not force:
            raise GullibleError(
                f"{folder / name} holds another verdict. Choose another --out, or give --force."
            )
    for name, content in files.values():
        write_bytes(folder / name, content.encode())
