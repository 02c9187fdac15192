"""One table or several: of posts, of their comments or labels, or of nothing that can be read."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from gullible.corpus.fields import (
    ABSENT,
    COMMENT_ONLY_NAMES,
    NAMES,
    Record,
    Table,
    first_named,
    match_columns,
    plain,
    reply_columns,
)
from gullible.corpus.files import File, list_files, listing
from gullible.corpus.formats import FORMATS, tables_of
from gullible.corpus.names import cells_from_names, own_words, words
from gullible.corpus.notes import Notes, some
from gullible.corpus.options import ReadOptions
from gullible.corpus.rows.cells import is_blank, is_number, is_prose
from gullible.corpus.rows.comments import link_key
from gullible.corpus.rows.layouts import PEEK
from gullible.corpus.rows.threads import keys_in_names, threaded
from gullible.errors import GullibleError
from gullible.storage.fingerprints import fingerprint

_COMMENT_WORDS = "comment comments reply replies reactions reposts responses".split()
_ABOUT_WORDS = set("metadata info codebook schema dictionary readme".split())
_LABEL_WORDS = "label labels truth gold annotations".split()


def table_files(files: list[File]) -> list[File]:
    """A `.txt` beside other tables is most often a description of them."""
    known = [file for file in files if file.name.suffix in FORMATS]
    return [file for file in known if file.name.suffix != ".txt"] or known


def recognises(files: list[File]) -> bool:
    return bool(table_files(files))


def comment_tables(options: ReadOptions) -> list[Table]:
    """Those that the user named."""
    if not options.comments_table:
        return []
    files = list_files(Path(options.comments_table))
    tables = [t for f in table_files(files) or files for t in tables_of(f, options)]
    return _named([table for table in tables if _has_text(table, options)] or tables)


def _fields(table: Table, options: ReadOptions) -> dict[str, str]:
    counts = {
        n for n, cell in table.sample.items() if is_number(cell) and plain(n) in NAMES["comments"]
    }
    return match_columns((name for name in table.sample if name not in counts), options)


def _has_text(table: Table, options: ReadOptions) -> bool:
    in_fields = _fields(table, options).keys() & {"text", "title", "comments"}
    return bool(in_fields) or reply_columns(table.sample, options).text != ABSENT


def _has_prose(table: Table) -> bool:
    return any(map(is_prose, table.sample.values()))


def _is_comments(table: Table, by_name: bool, options: ReadOptions) -> bool:
    fields = _fields(table, options)
    if by_name and "with" not in words(table.name):
        return True
    if fields.keys() & {"text", "title"}:
        is_reply = first_named(["linkid", "commentid"], table.sample)
        return bool(is_reply) and not fields.keys() & {"title", "label"}
    return plain(fields.get("comments", "comment")) in COMMENT_ONLY_NAMES


def _named(tables: list[Table]) -> list[Table]:
    for table, cells in zip(tables, cells_from_names([t.name for t in tables]), strict=True):
        table.named = cells
    return tables


def read(files: list[File], options: ReadOptions, notes: Notes) -> Iterator[Record]:
    """Tell the tables apart by their columns and names, and join them."""
    tables = {table: file for file in table_files(files) for table in tables_of(file, options)}
    posts, comments, labels = list(tables), list[Table](), list[Table]()
    if len(tables) > 1:
        posts, comments, labels = _by_role(tables, files, options)
        comments = [] if options.comments_table else comments
        kept = {*posts, *comments, *labels}
        used = {tables[table] for table in kept}
        for file in tables.values():
            file.used = file in used
        notes.skip("sheets", (t.name for t, f in tables.items() if f.used and t not in kept))
        for kind, own in (("Tables", posts), ("Comments", comments), ("Labels", labels)):
            notes += [f"{kind}: {some([table.name for table in own], 4)}."] * bool(own)
    parts = [_posts_and_comments(table, options) for table in _named(posts)]
    comments = [
        *_named(comments),
        *(c for part in parts for c in part[1:]),
        *comment_tables(options),
    ]
    records = threaded([part[0] for part in parts], comments, options, notes)
    return _with_labels(records, labels, options) if labels else records


def _by_role(
    tables: dict[Table, File], files: list[File], options: ReadOptions
) -> tuple[list[Table], list[Table], list[Table]]:
    """The tables of posts, of comments and of labels."""
    names = [table.name for table in tables]
    posts, comments, labels, unclear = (list[Table]() for _ in range(4))
    for table, of_comments, of_labels, named in zip(
        tables,
        own_words(names, _COMMENT_WORDS),
        own_words(names, _LABEL_WORDS),
        cells_from_names(names),
        strict=True,
    ):
        table.named = named
        if _has_text(table, options):
            is_comments = _is_comments(table, bool(of_comments), options)
            (comments if is_comments else posts).append(table)
        elif of_labels and _fields(table, options).keys() >= {"id", "label"}:
            labels.append(table)
        elif _has_prose(table):
            (comments if of_comments else unclear).append(table)
    if not posts:  # reading these asks for the column of text, or finds accounts
        posts = unclear[:1] or [
            t for t in tables if t not in comments and "label" in _fields(t, options)
        ]
    if not (posts or comments):
        raise GullibleError(
            f"The layout is unknown: no table has a column of text. {listing(files)}."
        )
    if not posts:
        return comments, [], labels
    # A part such as `test.csv` must not go missing because its text has an unusual name.
    parts = {cell for table in posts for cell in table.named.items()}
    posts += (t for t in unclear if t not in posts and parts and not t.named.items() <= parts)
    main = max(posts, key=lambda t: ("label" in _fields(t, options), bool(t.named)))
    odd = [t for t in posts if not (_alike(t, main, options) or (t.named and main.named))]
    posts = sorted({*posts} - {*odd}, key=lambda table: table.name.split("/"))
    odd = [table for table in odd if not _ABOUT_WORDS & set(words(table.name))]
    if odd and len(set(tables.values())) > 1:
        if not keys_in_names([r for t in posts for r in t.records(Notes())], odd, options):
            raise GullibleError(
                f"It is not clear how {tables[odd[0]].where} ({', '.join(list(odd[0].sample)[:8])}) belongs with "
                f"{tables[main].where} ({', '.join(list(main.sample)[:8])}). Give the posts alone, as a file or a "
                f"folder, and any comments with --comments-table. {listing(files)}."
            )
        comments += odd
    return posts, comments, labels


def _alike(table: Table, main: Table, options: ReadOptions) -> bool:
    """Whether two tables could be parts of one: both have labels, or most columns are shared."""
    ours, theirs = ({plain(name) for name in each.sample} for each in (table, main))
    labelled = all("label" in _fields(each, options) for each in (table, main))
    return labelled or 2 * len(ours & theirs) > min(len(ours), len(theirs))


def _posts_and_comments(table: Table, options: ReadOptions) -> list[Table]:
    """A table that repeats each post beside each of its comments is two tables. Others are one."""
    fields = _fields(table, options)
    post = [fields[name] for name in ("title", "text") if name in fields]
    if plain(fields.get("comments", "")) not in COMMENT_ONLY_NAMES or not post:
        return [table]

    def key(record: Record) -> Any:
        if "id" in fields:
            return record.cells.get(fields["id"])
        return fingerprint([str(record.cells.get(name)) for name in post])[:12]

    keys = [str(key(record)) for record in islice(table.records(Notes()), PEEK)]
    if len(set(keys)) == len(keys):
        return [table]
    own = [name for name in table.sample if plain(name).startswith(("comment", "reply", "parent"))]

    def part(key_name: str, names: list[str]) -> Table:
        def records(notes: Notes) -> Iterator[Record]:
            for r in table.records(notes):
                yield r._replace(cells={key_name: key(r)} | {n: r.cells.get(n) for n in names})

        return Table(table.name, records, named=dict(table.named))

    rest = [name for name in table.sample if name not in own]
    return [part(fields.get("id", "id"), rest), part("thread_id", own)]


def _with_labels(
    records: Iterator[Record], tables: list[Table], options: ReadOptions
) -> Iterator[Record]:
    labels: dict[str, dict[str, Any]] = {}
    for table in tables:
        fields = _fields(table, options)
        for record in table.records(Notes()):
            cells = {fields["label"]: record.cells.get(fields["label"])}
            if labels.setdefault(link_key(record.cells.get(fields["id"])), cells) != cells:
                raise GullibleError(f"{record.where}: an earlier row gives this id another label.")
    for record in records:
        cells, fields = dict(record.cells), match_columns(record.cells, options)
        found = labels.get(link_key(cells.get(fields.get("id", ABSENT))), {})
        if found and "label" in fields and is_blank(cells[fields["label"]]):
            del cells[fields["label"]]
        yield record._replace(cells=found | cells)
