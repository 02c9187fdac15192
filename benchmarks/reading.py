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
RNG = random.Random(0)
TEXTS = [" ".join(RNG.choices(WORDS, k=RNG.randint(4, 40))) for _ in range(10_000)]


def posts(comments):
    for post in range(round(comments / COMMENTS_EACH)):
        cells = {
            "id": f"p{post}",
            "title": TEXTS[post % len(TEXTS)],
            "label": ("fake", "real")[post % 2],
        }
        yield cells | {"created_utc": 1_600_000_000 + 400 * post}


def replies(post):
    """A tree of comments, in the columns of a Reddit export."""
    name, start = post["id"], post["created_utc"]
    return [
        {
            "id": f"{name}c{n}",
            "link_id": f"t3_{name}",
            "parent_id": f"t1_{name}c{n // 2}" if n % 2 else f"t3_{name}",
            "body": f"{TEXTS[draw % len(TEXTS)]}, {n}",
            "author": f"user{draw % 100_000}",
            "score": draw % 100,
            "created_utc": start + draw % 86_400,
        }
        for n, draw in enumerate(RNG.choices(range(10**9), k=COMMENTS_EACH))
    ]


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        for number, row in enumerate(rows):
            writer.writerows([row.keys(), row.values()][bool(number) :])


def two_tables(folder, comments):
    write_csv(folder / "posts.csv", posts(comments))
    write_csv(folder / "comments.csv", (row for post in posts(comments) for row in replies(post)))


def one_table(folder, comments):
    with (folder / "all.jsonl").open("w") as file:
        for post in posts(comments):
            file.writelines(json.dumps(row) + "\n" for row in (post, *replies(post)))


def small_files(folder, comments):
    """With dates as X writes them, which take longer to read than Unix time."""
    write_csv(folder / "posts.csv", posts(comments))
    for post in posts(comments):
        for row in (rows := replies(post)):
            del row["link_id"]
            time = datetime.fromtimestamp(row.pop("created_utc"), UTC)
            row["created_at"] = f"{time:%a %b %d %H:%M:%S +0000 %Y}"
        write_csv(folder / f"{post['id']}.csv", rows)


LAYOUTS = {
    "two CSV tables": two_tables,
    "a CSV file for each post": small_files,
    "one JSON Lines table": one_table,
}
READ = "import sys, gullible; assert gullible.data(sys.argv[1]).comments == int(sys.argv[2])"


def measure(layout, comments):
    count = round(comments / COMMENTS_EACH) * COMMENTS_EACH
    with tempfile.TemporaryDirectory() as folder:
        LAYOUTS[layout](Path(folder), comments)
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        seconds, megabytes = timed([sys.executable, "-c", READ, folder, count])
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return [layout, comments, f"{seconds:.1f}", f"{cpu:.1f}", round(megabytes)]


RUNS = [*((layout, 10**6) for layout in LAYOUTS), ("two CSV tables", 10**7)]
COLUMNS = ["Layout", "Comments", "Seconds", "CPU seconds", "Peak MB"]


def reading():
    show("Reading speed", COLUMNS, [measure(*run) for run in RUNS])
