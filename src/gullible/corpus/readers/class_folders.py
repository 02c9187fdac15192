"""A text file for each article, in a folder for each class. Titles lie in `<class>_titles/`."""

from collections import Counter
from collections.abc import Iterator

from gullible.corpus.fields import Record
from gullible.corpus.files import File
from gullible.corpus.options import ReadOptions
from gullible.errors import GullibleError


def _texts(files: list[File]) -> list[File]:
    return [
        f
        for f in files
        if f.name.suffix == ".txt"
        and f.path.parent.name
        and not f.name.stem.startswith(("readme", "licen"))
    ]


def recognises(files: list[File]) -> bool:
    return 2 * len(_texts(files)) > len(files)


def read(files: list[File], options: ReadOptions, notes: list[str]) -> Iterator[Record]:
    texts = _texts(files)
    titles = {
        file.path.parent.with_name(folder.removesuffix("_titles") or folder) / file.path.name: file
        for file in texts
        if (folder := file.path.parent.name).endswith("_titles")
    }
    bodies = [file for file in texts if not file.path.parent.name.endswith("_titles")]
    if alone := titles.keys() - {file.path for file in bodies}:
        raise GullibleError(f"{titles[min(alone)].where} is a title with no article.")
    if skipped := len(files) - len(texts):
        notes.append(f"{skipped} files are not .txt articles in a class folder, and were not read.")
    collections = Counter(file.path.parent.parent.name for file in bodies)
    if len(collections) > 1:
        notes.append(
            f"Collections: {', '.join(f'{n} in {name}' for name, n in collections.items())}."
        )
    for file in bodies:
        collection = file.path.parent.parent.name
        cells = {
            "id": str(file.path.with_suffix("")),
            "title": titles[file.path].text(options.encoding) if file.path in titles else "",
            "text": file.text(options.encoding),
            "label": file.path.parent.name,
            "split" if collection.lower() in ("train", "test") else "event": collection,
        }
        yield Record(file.where, cells)
