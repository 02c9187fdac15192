"""Threads from rows: replies among their posts in one table, or in tables of their own."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from gullible.corpus.fields import (
    ABSENT,
    Record,
    Table,
    first_named,
    match_columns,
    plain,
    reply_columns,
)
from gullible.corpus.notes import Notes, some
from gullible.corpus.options import ReadOptions
from gullible.corpus.rows.cells import is_blank, is_number
from gullible.corpus.rows.comments import (
    Comments,
    Draft,
    drafts_of,
    finished,
    link_key,
    read_comments,
)
from gullible.corpus.rows.times import day_first
from gullible.errors import GullibleError

_ORPHANS = "Comments on posts that are not here, left out"
# In a table of comments these name the post too. Among posts they are as likely to be a source's.
_POST_KEYS = "itemid articleid newsid storyid claimid sourceid thread".split()


class _Replies(NamedTuple):
    """A table's comments, by the key that each gives for its post or its parent."""

    table: Table
    by_key: dict[str, list[Draft]]
    climbs: bool  # a key may be that of another comment


def has_links(names: Iterable[str], options: ReadOptions) -> bool:
    """Whether these columns could say that a row answers another."""
    columns = reply_columns(names, options)
    keyed = columns.id != ABSENT or "thread" in options.columns
    return columns.parent != ABSENT or (columns.thread != ABSENT and keyed)


def _root(key: str, above: dict[str, str], posts: Container[str]) -> str:
    """The post that a chain of parents ends at, or "". Chains are shortened for the next call."""
    path = []
    while key not in posts and key in above:
        path.append(key)
        key = above.pop(key)  # so that a cycle ends
    above.update(dict.fromkeys(path, key))
    return key if key in posts else ""


def _posts_of_rows(records: Iterable[Record], options: ReadOptions, notes: Notes) -> dict[int, str]:
    """Row number -> its post's key, for each reply; empty if the rows are not posts with replies."""
    links, posts, labelled = list[tuple[int, str, str, str, bool]](), set[str](), set[str]()
    layout, first_is_post = tuple[str, ...](), "thread" in options.columns
    for row, record in enumerate(records):
        if (names := tuple(cells := record.cells)) != layout or not row:
            layout, columns = names, reply_columns(names, options)
            label = match_columns(names, options).get("label", ABSENT)
        thread, parent = link_key(cells.get(columns.thread)), link_key(cells.get(columns.parent))
        own, has_label = link_key(cells.get(columns.id)) or thread, not is_blank(cells.get(label))
        if first_is_post and columns.id == ABSENT and thread in posts:
            own = f"row {row}"
        thread, parent = thread * (thread != own), parent * (parent != own)
        if thread or parent:
            links.append((row, own, thread, parent, has_label))
        else:
            posts.add(own)
            labelled.update(["post"] * has_label)
    threads = [thread in posts for _, _, thread, _, _ in links if thread]
    by_thread = 2 * sum(threads) >= len(threads)  # or else threads have ids of their own
    above, replies, zero_is_none = dict[str, str](), dict[int, str](), "0" not in posts
    for row, own, thread, parent, has_label in links:
        if key := (thread * by_thread) or ("" if parent == "0" and zero_is_none else parent):
            above[own] = replies[row] = key
        else:
            posts.add(own)
        labelled.update(["reply" if key else "post"] * has_label)
    replies = {
        row: key if key in posts else _root(key, above, posts) for row, key in replies.items()
    }
    placed = sum(map(bool, replies.values()))
    if placed and (2 * placed >= len(replies) or labelled == {"post"}):
        return replies
    if replies:
        notes.append(
            f"{len(replies):,} rows are replies, most of them to posts that are not here, so each row is an item."
        )
    return {}


def _comments_in(table: Table, post_id: str, options: ReadOptions, notes: Notes) -> _Replies:
    """Each row is keyed by its thread, or else its parent, or else the name of its file."""
    usual = reply_columns(table.sample, options)
    thread = usual.thread if usual.thread != ABSENT else first_named(_POST_KEYS, table.sample)
    if not thread and not table.named.get("thread") and usual.parent == ABSENT:
        thread = first_named([plain(post_id), "id"], table.sample)
        others = [
            n for n in table.sample if plain(n).endswith(("id", "ref", "key")) and n != thread
        ]
        if not thread or (plain(thread) == "id" and [n for n in others if "user" not in plain(n)]):
            raise GullibleError(
                f"The comments in {table.name} do not say which post they are on. "
                f"Give --column thread=NAME. Found: {', '.join(table.sample)}."
            )
    by_key: dict[str, list[Draft]] = defaultdict(list)
    layout, columns = tuple[str, ...](), usual
    for number, record in enumerate(table.records(notes), 1):
        if (names := tuple(cells := record.cells)) != layout:
            layout, columns = names, reply_columns((n for n in names if n != thread), options)
            notes.skip("columns of comments", (n for n in columns.others if n != columns.id))
        try:
            drafts = drafts_of(cells, columns, options, "", f"{table.name}/{number}")
        except GullibleError as error:
            raise GullibleError(f"{record.where}: {error}") from error
        key = table.named.get("thread") or link_key(cells.get(thread or ABSENT)) or drafts[0].parent
        by_key[key] += drafts
    return _Replies(table, by_key, not thread)


def _key_column(posts: Sequence[Record], keys: set[str], options: ReadOptions) -> str | None:
    """The column of the posts that holds these keys: their id, unless another plainly does."""
    column = match_columns(posts[0].cells, options).get("id", ABSENT)
    enough = min(len(keys), len(posts)) / 2

    def held(name: str) -> int:
        values = {link_key(post.cells.get(name)) for post in posts}
        return len(keys & values) * (name == column or len(values) >= 0.9 * len(posts))

    if (by_id := held(column)) >= enough:
        return column
    best = max((name for name in posts[0].cells if name), key=held)
    return best if held(best) > enough else column if by_id else None


def named_after_posts(posts: list[Record], tables: Sequence[Table], options: ReadOptions) -> bool:
    """Whether most of these files are named after a post, as those that hold its comments are."""
    keys = {link_key(table.name.rpartition("/")[2]) for table in tables}
    column = posts and _key_column(posts, keys, options)
    known = {link_key(post.cells.get(column)) for post in posts} if column else set()
    return 2 * len(keys & known) >= len(keys)


def _attached(
    posts: list[Record],
    replies: list[_Replies],
    scopes: dict[str, Table],
    options: ReadOptions,
    notes: Notes,
) -> Iterator[Record]:
    keys = {key for table in replies for key in table.by_key} - {""}
    above = {d.id: k for r in replies if r.climbs for k, own in r.by_key.items() for d in own}
    column = _key_column(posts, keys - above.keys() or keys, options)
    usual = match_columns(posts[0].cells, options).get("id")
    if column is None and keys:
        raise GullibleError(
            f"No comment is on any of the posts. Comments name {some(sorted(keys), 3)}, and no column of "
            f"{posts[0].where} holds those. If the comments name their post in another column, give --column thread=NAME."
        )
    if column not in (usual, None):
        notes.append(f"Comments are joined to their posts by `{column}`.")
    index: dict[str, list[int]] = defaultdict(list)
    for row, post in enumerate(posts):
        own = match_columns(post.cells, options).get("id") if column == usual else column
        index[link_key(post.cells.get(own or ABSENT))].append(row)
    index.pop("", None)
    order = day_first(
        (d.time for r in replies for own in r.by_key.values() for d in own), options.dates
    )
    threads: dict[int, list[Draft]] = defaultdict(list)
    for table, by_key, climbs in replies:
        for key, drafts in by_key.items():
            rows = index.get(_root(key, above, index) if climbs else key, [])
            for row in _nearest(rows, posts, table, scopes, options):
                threads[row] += drafts
            for _ in drafts * (not rows):
                notes.tally(_ORPHANS, f"on {key!r} in {table.name}")
        by_key.clear()
    # Where each post has one row with nothing but a text, that may be several joined by `::`.
    joined = all(len(own) == 1 and not (own[0].time or own[0].id) for own in threads.values())
    for row, post in enumerate(posts):
        drafts = threads.pop(row, [])
        more = (
            read_comments(drafts[0].text, post.where, options, notes)
            if joined and drafts
            else finished(drafts, order, post.where, notes)
        )
        filled = [name for name, cell in post.cells.items() if not is_number(cell)]
        name = match_columns(filled, options).get("comments", "comments")
        own_cell = post.cells.get(name) if name in filled else None
        first = read_comments(own_cell, post.where, options, notes)
        both = Comments(
            first.texts + more.texts,
            bool(joined and keys) or bool(first.joined),
            first.problem or more.problem,
            first.described + more.described,
        )
        yield post._replace(cells={**post.cells, name: both})


def _nearest(
    rows: list[int],
    posts: list[Record],
    table: Table,
    scopes: dict[str, Table],
    options: ReadOptions,
) -> list[int]:
    """Where ids restart in each table, `test_comments.csv` goes with `test.csv`."""
    if len({posts[row].table for row in rows}) < 2:
        return rows

    def shared(row: int) -> tuple[int, bool]:
        own = scopes[posts[row].table]
        folders = {each.name.rpartition("/")[0] for each in (own, table)}
        return len(own.named.items() & table.named.items()), len(folders) == 1

    def story(row: int) -> str:
        columns = match_columns(cells := posts[row].cells, options)
        return str([cells[columns[field]] for field in ("title", "text") if field in columns])

    best = [row for row in rows if shared(row) == max(map(shared, rows))]
    if len({posts[row].table for row in best}) > 1 and len(set(map(story, best))) > 1:
        raise GullibleError(
            f"{posts[best[0]].where} and {posts[best[-1]].where} are different posts with one id, so "
            f"the comments in {table.name} could be on either. Give each table with its own --comments-table."
        )
    return best


def threaded(
    tables: Sequence[Table], comments: Sequence[Table], options: ReadOptions, notes: Notes
) -> Iterator[Record]:
    """The posts, each with its comments. Rows are held in memory only if there are any to join."""

    def records(notes: Notes) -> Iterator[Record]:
        for table in tables:
            for record in table.records(notes):
                yield (
                    record._replace(cells={**table.named, **record.cells})
                    if table.named
                    else record
                )

    given = options.columns.values()
    linked = any(has_links([*t.scan(), *given] if t.scan else t.sample, options) for t in tables)
    post_of = _posts_of_rows(records(Notes()), options, notes) if linked else {}
    if not (post_of or comments):
        yield from records(notes)
        return
    posts, among, kinds = [], defaultdict[str, list[Draft]](list), Counter[str]()
    for row, record in enumerate(records(notes)):
        if row not in post_of:
            posts.append(record)
            continue
        columns = reply_columns(record.cells, options)
        kinds[columns.thread if columns.thread != ABSENT else columns.parent] += 1
        try:
            among[post_of[row]] += drafts_of(record.cells, columns, options, "", f"row {row + 1}")
        except GullibleError as error:
            raise GullibleError(f"{record.where}: {error}") from error
    if not posts:
        return
    if post_of:
        notes.append(f"{len(post_of):,} rows are replies, by `{kinds.most_common(1)[0][0]}`.")
    for table in comments if comments and named_after_posts(posts, comments, options) else ():
        table.named["thread"] = link_key(table.name.rpartition("/")[2])
    post_id = match_columns(posts[0].cells, options).get("id", "id")
    replies = [_Replies(tables[0], among, False)]
    replies += (_comments_in(table, post_id, options, notes) for table in comments)
    yield from _attached(posts, replies, {table.name: table for table in tables}, options, notes)
