import csv
import io
import json
from dataclasses import replace

import openpyxl
import polars as pl
import pytest

import gullible
from gullible import GullibleError


@pytest.fixture
def rows(corpus):
    """A user's table, with a column of her own, long ids, and text that a spreadsheet would run."""
    return [
        {
            "id": str(10**17 + n),
            "text": f"@{item.text}\né",
            "is_fake": int(item.label == "fake"),
            "team": f"t{n}",
        }
        for n, item in enumerate(corpus.items[:120])
    ]


def sheet_of(rows, tmp_path):
    gullible.labels(rows, tmp_path / "sheet.csv", force=True)
    assert (tmp_path / "sheet.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def applied(data, sheet, tmp_path, name="new.jsonl"):
    pl.DataFrame(sheet).write_csv(tmp_path / "back.csv")
    return gullible.labels(data, tmp_path / name, apply=tmp_path / "back.csv", force=True)


def written(tmp_path):
    return [json.loads(line) for line in (tmp_path / "new.jsonl").read_text().splitlines()]


def opposite(row):
    return "real" if row["label"] == "fake" else "fake"


@pytest.mark.parametrize("keyed", [True, False])
def test_a_correction_follows_its_item_when_rows_without_ids_are_sorted(rows, tmp_path, keyed):
    rows = [{name: cell for name, cell in row.items() if name != "id"} for row in rows]
    sheet = sheet_of(rows, tmp_path)
    sheet = [{name: cell for name, cell in row.items() if keyed or name != "key"} for row in sheet]
    assert applied(rows[::-1], sheet, tmp_path).changed == 0
    sheet[0]["corrected"], seen = opposite(sheet[0]), rows[int(sheet[0]["id"]) - 1]
    applied(rows[::-1], sheet, tmp_path)
    assert [row for row in written(tmp_path) if row not in rows] == [
        seen | {"is_fake": 1 - seen["is_fake"]}
    ]


def test_only_what_the_reviewer_changed_is_applied_though_ids_were_rounded(rows, tmp_path):
    sheet = sheet_of(rows, tmp_path)
    edited, dropped, fixed = (next(r for r in rows if r["id"] == row["id"]) for row in sheet[:3])
    sheet[0]["label"], sheet[1]["corrected"] = opposite(sheet[0]), "Drop"
    fixed["is_fake"] ^= 1  # since the sheet was made
    found = applied(rows, [row | {"id": "1.00000E+17"} for row in sheet], tmp_path)
    edited["is_fake"] ^= 1
    assert (found.changed, found.dropped) == (1, 1)
    assert written(tmp_path) == [row for row in rows if row is not dropped]


def test_answers_that_would_be_lost_or_misplaced_are_refused(rows, tmp_path):
    sheet = sheet_of(rows, tmp_path)
    sheet[0]["corrected"] = opposite(sheet[0])
    renamed = [
        {name.replace("corrected", "fixed"): cell for name, cell in r.items()} for r in sheet
    ]
    with pytest.raises(GullibleError, match="under `fixed`"):
        applied(rows, renamed, tmp_path)
    with pytest.raises(GullibleError, match="no longer has the item"):
        applied([row | {"text": row["text"] + "!"} for row in rows], sheet, tmp_path)
    assert not (tmp_path / "new.jsonl").exists()


def as_csv(rows):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), delimiter=";")
    writer.writeheader()
    writer.writerows(rows)
    return f"Our export\r\n{text.getvalue()}".encode("utf-8-sig")


def as_workbook(rows):
    book = openpyxl.Workbook()
    for cells in [list(rows[0]), *(list(row.values()) for row in rows)]:
        book.active.append(cells)
    book.create_sheet("notes").append(["keep me"])
    book.save(content := io.BytesIO())
    return content.getvalue()


def as_parquet(rows):
    table = pl.DataFrame(rows).cast({"is_fake": pl.Int8})
    table.write_parquet(content := io.BytesIO())
    return content.getvalue()


def cells_of(content):
    return [list(sheet.values) for sheet in openpyxl.load_workbook(io.BytesIO(content))]


@pytest.mark.parametrize(
    ("suffix", "save", "read"),
    [
        ("csv", as_csv, bytes),
        ("jsonl", lambda rows: "".join(json.dumps(row) + "\n" for row in rows).encode(), bytes),
        ("xlsx", as_workbook, cells_of),
        ("parquet", as_parquet, lambda content: pl.read_parquet(content).write_ndjson()),
    ],
)
def test_the_copy_is_the_users_file_with_only_those_changes(rows, tmp_path, suffix, save, read):
    (tmp_path / f"data.{suffix}").write_bytes(save(rows))
    sheet = {row["id"]: row for row in sheet_of(rows, tmp_path)}
    sheet[rows[5]["id"]]["corrected"], sheet[rows[8]["id"]]["corrected"] = "drop", "real"
    applied(tmp_path / f"data.{suffix}", list(sheet.values()), tmp_path, f"new.{suffix}")
    expected = [*rows[:5], *rows[6:8], rows[8] | {"is_fake": 0}, *rows[9:]]
    assert read((tmp_path / f"new.{suffix}").read_bytes()) == read(save(expected))


def test_the_random_sample_gives_the_rate_that_the_lower_bound_misses(corpus, tmp_path):
    hard = ("Today", "Just", "Update", "For")
    items = [
        replace(item, label="fake" if item.label == "real" else "real")
        if item.text.startswith(hard)
        else item
        for item in corpus.items
    ]
    truth = {item.id: item.label for item in corpus.items}
    rate = sum(item.label != truth[item.id] for item in items) / len(items)
    ranked = gullible.labels(items)
    assert ranked.noise_rate.high < rate and repr(ranked).startswith("At least")
    sheet = sheet_of(items, tmp_path)
    for answered, width in [(len(sheet), 0.2), (40, 1)]:
        back = [
            row | {"corrected": truth[row["id"]] * (n < answered)} for n, row in enumerate(sheet)
        ]
        found = applied(items, back, tmp_path).sample.noise_rate
        assert found.low < rate < found.high < found.low + width
