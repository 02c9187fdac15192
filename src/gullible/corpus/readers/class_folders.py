"""A text file for each article, in a folder for each class. Titles lie in `<class>_titles/`."""

import re
from collections import Counter
from collections.abc import Iterator

from gullible.corpus.fields import Record, plain
from gullible.corpus.files import File, listing
from gullible.corpus.names import CLASS_WORDS, SPLITS, cells_from_names
from gullible.corpus.notes import Notes
from gullible.corpus.options import ReadOptions
from gullible.errors import GullibleError


def _texts(files: list[File]) -> list[File]:
    texts = (file for file in files if file.name.suffix == ".txt" and file.path.parent.name)
    return [file for file in texts if not file.name.stem.startswith(("readme", "licen"))]


def recognises(files: list[File]) -> bool:
    folders = {file.path.parent.name for file in _texts(files)}
    is_classes = len(folders) > 1 or any(plain(name) in CLASS_WORDS for name in folders)
    return is_classes and 2 * len(_texts(files)) > len(files)


def _beside(file: File, paths: set[str]) -> str | None:
    """The article of which this is a side file: `fake/1.txt` for `fake-pos/1.txt`."""
    folder = file.path.parent
    names = (folder.name[: match.start()] for match in re.finditer(r"(?<=.)[-_ ]", folder.name))
    others = (str(folder.parent / name / file.stem.rpartition("/")[2]) for name in names)
    return next((path for path in others if path in paths), None)


def read(files: list[File], options: ReadOptions, notes: Notes) -> Iterator[Record]:
    texts = _texts(files)
    paths = {file.stem for file in texts}
    sides = {file: article for file in texts if (article := _beside(file, paths))}
    titles = {sides[file]: file for file in sides if plain(file.folders[0]).endswith("titles")}
    side_folders = {file.path.parent for file in sides}
    bodies = [file for file in texts if file.path.parent not in side_folders]
    named = cells_from_names([str(file.path.parent) for file in bodies])
    classes = {file.path.parent.name for file in bodies}
    is_plain = any("label" in cells for cells in named) or CLASS_WORDS & set(map(plain, classes))
    if not (is_plain or options.fake_label):
        raise GullibleError(
            f"No folder is named after a class, such as `fake` or `real`, so the layout is unknown. {listing(files)}. "
            "Only if each folder is a class of articles, name the fake one with --fake-label."
        )
    collections = Counter(file.path.parent.parent.name for file in bodies)
    if len(collections) > 1:
        notes.append(
            f"Collections: {', '.join(f'{n} in {name}' for name, n in collections.items())}."
        )
    for file, cells in zip(bodies, named, strict=True):
        folder, collection = file.path.parent.name, file.path.parent.parent.name
        is_own = plain(folder) in CLASS_WORDS or "label" not in cells
        row = {
            "id": file.stem,
            "title": titles[file.stem].text(options.encoding) if file.stem in titles else "",
            "text": file.text(options.encoding),
            "label": folder if is_own else cells["label"],
            "event": "" if plain(collection) in (*cells.values(), *SPLITS) else collection,
            "split": collection if collection.lower() in SPLITS else cells.get("split"),
        }
        yield Record(file.where, row)
