"""PAN 2020: an XML file for each account, and `id:::0|1` in `truth.txt` or `<lang>.txt`."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException, ElementTree

from gullible.corpus.fields import Record
from gullible.corpus.files import File, list_files
from gullible.corpus.notes import Notes
from gullible.corpus.options import ReadOptions
from gullible.errors import GullibleError

_CLASSES = {"1": "spreader", "0": "non-spreader"}


def recognises(files: list[File]) -> bool:
    accounts = [file for file in files if file.name.suffix == ".xml"]
    return 2 * len(accounts) >= len(files) > 0 or any(b"<author" in f.head() for f in accounts)


def _truth_file(account: File, files: list[File]) -> File | None:
    folder = account.path.parent
    names = (folder / "truth.txt", folder.parent / f"{folder.name}.txt")
    inside = next((file for file in files if file.path in names), None)
    on_disk = Path(account.where).absolute().parent
    beside = on_disk.parent / f"{on_disk.name}.txt"  # where the official test set keeps it
    return inside or (list_files(beside)[0] if len(files) > 1 and beside.is_file() else None)


def _truth(file: File, accounts: list[File], options: ReadOptions) -> dict[str, str]:
    truth: dict[str, str] = {}
    ids = {account.path.stem for account in accounts}
    for number, line in enumerate(file.lines(options.encoding), 1):
        if line.strip():
            account, _, value = (part.strip() for part in line.partition(":::"))
            if value not in _CLASSES or truth.setdefault(account, value) != value:
                raise GullibleError(
                    f"{file.where}, line {number}: expected one id:::0 or id:::1 for each account."
                )
            if account not in ids:
                raise GullibleError(f"{file.where}, line {number}: there is no file {account}.xml.")
    for listed in accounts:
        if listed.path.stem not in truth:
            raise GullibleError(f"{listed.where} has no line in {file.where}.")
    return {account: _CLASSES[value] for account, value in truth.items()}


def read(files: list[File], options: ReadOptions, notes: Notes) -> Iterator[Record]:
    accounts = [file for file in files if file.name.suffix == ".xml"]
    folders = sorted({file.path.parent for file in accounts})
    if len(folders) > 1:
        names = ", ".join(folder.name for folder in folders)
        folders = [folder for folder in folders if options.lang in (None, folder.name)]
        if not folders:
            raise GullibleError(f"--lang {options.lang}: the folders are {names}.")
        if not options.lang:
            notes.append(f"All of {names} were read together; --lang picks one.")
    for folder in folders:
        members = [file for file in accounts if file.path.parent == folder]
        truth_file = _truth_file(members[0], files)
        truth = _truth(truth_file, members, options) if truth_file else {}
        for file in members:
            try:
                author = ElementTree.fromstring(file.read(), forbid_dtd=True)
            except DefusedXmlException as error:
                raise GullibleError(
                    f"{file.where} declares a DTD or entities, which are refused."
                ) from error
            except (ParseError, LookupError, ValueError) as error:
                raise GullibleError(f"{file.where} is not well-formed XML: {error}.") from error
            if author.find("documents") is None:
                raise GullibleError(f"{file.where} has no <documents> inside its <author>.")
            cells = {
                "id": file.path.stem,
                "comments": [document.text or "" for document in author.iter("document")],
                "label": truth.get(file.path.stem),
                "lang": author.get("lang") or folder.name,
            }
            yield Record(file.where, cells)
