"""How long a large export takes to read. The texts are synthetic; only their number and size matter."""

import csv
import json
import random
import resource
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from common import show, timed

COMMENTS_EACH = 143  # so that a million comments are on 7,000 posts
WORDS = (
    "the dam ferry mayor said is not was closed late why source please café no proof here".split()
)


def threads(comments):
    """Posts, each with a tree of comments, in the columns of a Reddit export."""
    rng = random.Random(0)
    texts = [" ".join(rng.choices(WORDS, k=rng.randint(4, 40))) for _ in range(10_000)]
    for post in range(round(comments / COMMENTS_EACH)):
        start, name = 1_600_000_000 + 400 * post, f"p{post}"
        label = ("fake", "real")[post % 2]
        rows = [
            {
                "id": f"c{post}x{n}",
                "link_id": f"t3_{name}",
                "parent_id": f"t1_c{post}x{rng.randrange(n)}" if n % 2 else f"t3_{name}",
                "body": f"{rng.choice(texts)}, {n}",
                "author": f"user{rng.randrange(100_000)}",
                "score": rng.randrange(100),
                "created_utc": start + rng.randrange(86_400),
            }
            for n in range(COMMENTS_EACH)
        ]
        yield {"id": name, "title": rng.choice(texts), "created_utc": start, "label": label}, rows


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        for number, row in enumerate(rows):
            writer.writerows([row.keys(), row.values()][bool(number) :])


def two_tables(folder, comments):
    write_csv(folder / "posts.csv", (post for post, _ in threads(comments)))
    write_csv(folder / "comments.csv", (row for _, rows in threads(comments) for row in rows))


def one_table(folder, comments):
    with (folder / "all.jsonl").open("w") as file:
        for post, rows in threads(comments):
            file.writelines(json.dumps(row) + "\n" for row in (post, *rows))


def small_files(folder, comments):
    """With dates as X writes them, which take longer to read than Unix time."""
    write_csv(folder / "posts.csv", (post for post, _ in threads(comments)))
    for post, rows in threads(comments):
        for row in rows:
            del row["link_id"]
            time = datetime.fromtimestamp(row.pop("created_utc"), UTC)
            row["created_at"] = f"{time:%a %b %d %H:%M:%S +0000 %Y}"
        write_csv(folder / f"{post['id']}.csv", rows)


LAYOUTS = {
    "two CSV tables": two_tables,
    "a CSV file for each post": small_files,
    "one JSON Lines table": one_table,
}
READ = """
import sys
from gullible.corpus.read import read_corpus
assert sum(len(item.comments) for item in read_corpus(sys.argv[1]).items) == int(sys.argv[2])
"""


def measure(layout, comments):
    count = round(comments / COMMENTS_EACH) * COMMENTS_EACH
    with tempfile.TemporaryDirectory() as folder:
        LAYOUTS[layout](Path(folder), comments)
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        seconds, megabytes = timed([sys.executable, "-c", READ, folder, count])
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return [layout, comments, f"{seconds:.1f}", f"{cpu:.1f}", round(megabytes)]


def reading():
    rows = [measure(layout, 10**6) for layout in LAYOUTS]
    rows += [measure(layout, 10**7) for layout in list(LAYOUTS)[:2]]
    show("Reading speed", ["Layout", "Comments", "Seconds", "CPU seconds", "Peak MB"], rows)
