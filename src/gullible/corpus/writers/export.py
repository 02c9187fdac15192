"""A corpus in our own format, which reads back the same."""

from pathlib import Path

from gullible.corpus.item import Corpus
from gullible.errors import GullibleError
from gullible.storage.sheets import write_rows


def require_exact_format(path: Path) -> None:
    if not {".jsonl", ".json", ".parquet"} & {suffix.lower() for suffix in path.suffixes[-2:]}:
        raise GullibleError(
            f"{path}: data is converted only to .jsonl, .json or .parquet, which keep every text exact."
        )


def export(corpus: Corpus, path: Path, force: bool = False) -> None:
    require_exact_format(path)
    if corpus.time_problem:
        raise GullibleError(corpus.time_problem)
    optional = [
        name
        for name in ("event", "time", "split", "lang")
        if any(getattr(item, name) for item in corpus.items)
    ]
    write_rows(
        path,
        (
            {
                "id": item.id,
                "title": item.title,
                "text": item.text,
                "comments": list(item.comments),
                "label": corpus.words[item.label] if item.label else corpus.left_out.get(item.id),
            }
            | {
                name: item.time.isoformat() if name == "time" and item.time else getattr(item, name)
                for name in optional
            }
            for item in corpus.items
        ),
        force,
    )
