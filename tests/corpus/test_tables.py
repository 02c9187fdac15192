import csv
import gzip
import io
import json
from datetime import UTC, datetime

import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gullible
from gullible import GullibleError, Item, ReadOptions
from gullible.corpus.item import Corpus
from gullible.corpus.read import read_corpus
from gullible.corpus.writers.export import export

ROWS = [
    {
        "id": "552784600502915072",
        "text": 'Café “closed”, says "mayor"; again\nsecond line',
        "comments": ["so, true", "no"],
        "label": "fake",
    },
    {
        "id": "007",
        "text": "El niño está aquí después de la reunión",
        "comments": [],
        "label": "real",
    },
]
ITEMS = [Item(**row | {"comments": tuple(row["comments"])}) for row in ROWS]


def table(separator=",", header=("id", "text", "comments", "label"), cell="::".join, end="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end).writerows(
        [header, *([r["id"], r["text"], cell(r["comments"]), r["label"]] for r in ROWS)]
    )
    return text.getvalue()


def read(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_corpus(tmp_path / name, ReadOptions(**options))


SAVED = {
    "plain.csv": table(),
    "semicolons.csv": table(";"),
    "tabs.tsv": table("\t"),
    "windows.csv": table(end="\r\n").encode("cp1252"),
    "bom.csv": table().encode("utf-8-sig"),
    "unicode.txt": table("\t").encode("utf-16"),
    "titled.csv": "Weekly export\n,,,\n" + table() + "\n,,,\n",
    "names.csv": table(header=("ID", " Body ", "Replies", "VERDICT")),
    "json-cell.csv": table(cell=json.dumps),
    "pandas-cell.csv": table(cell=repr),
    "packed.csv.gz": gzip.compress(table().encode()),
    "lines.jsonl": "\n\n".join(map(json.dumps, ROWS)),
    "lines.json": "\n".join(map(json.dumps, ROWS)),
    "list.jsonl": json.dumps(ROWS),
    "list.json": json.dumps(ROWS, indent=2),
    "wrapped.json": json.dumps({"count": 2, "items": ROWS}),
    "columns.json": pd.DataFrame(ROWS).to_json(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, name):
    assert read(tmp_path, name, SAVED[name]).items == ITEMS


def test_workbooks_parquet_and_frames(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("threads")
    for row in [["A title"], [], *csv.reader(io.StringIO(table()))]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    pl.DataFrame(ROWS).write_parquet(tmp_path / "a.parquet")
    for source in (
        tmp_path / "a.xlsx",
        tmp_path / "a.parquet",
        pl.DataFrame(ROWS),
        pd.DataFrame(ROWS),
        ROWS,
        ITEMS,
    ):
        assert read_corpus(source).items == ITEMS


def test_a_hugging_face_class_label_is_read_by_its_name():
    class Dataset(list):
        features = {"text": None, "label": type("ClassLabel", (), {"names": ["fake", "real"]})}  # noqa: RUF012

    parts = {
        "train": Dataset([{"text": "a", "label": 0}]),
        "test": Dataset([{"text": "b", "label": 1}]),
    }
    assert [(i.label, i.split) for i in read_corpus(parts).items] == [
        ("fake", "train"),
        ("real", "test"),
    ]


@pytest.mark.parametrize(
    ("column", "values", "options", "expected"),
    [
        ("label", ["Fake", "TRUE"], {}, ["fake", "real"]),
        ("label", ["non-rumour", "rumour"], {}, ["real", "fake"]),
        ("label", ["fake", "\uff52\uff45\uff41\uff4c"], {}, ["fake", "real"]),
        ("label", ["Fake", "True"], {"fake_label": "fake,false"}, ["fake", "real"]),
        ("is_fake", ["0", "1"], {}, ["real", "fake"]),
        ("is_real", ["false", "true"], {}, ["fake", "real"]),
        ("label", ["0", "1.0"], {"fake_label": "0"}, ["fake", "real"]),
        ("label", ["-1", "1"], {"fake_label": "-1"}, ["fake", "real"]),
        ("label", ["TRUE", "FALSE"], {"fake_label": "false"}, ["real", "fake"]),
        ("label", ["fake", "real", "satire"], {}, ["fake", "real", None]),
        (
            "label",
            ["fake", "real", "satire"],
            {"fake_label": "fake,satire"},
            ["fake", "real", "fake"],
        ),
        ("label", ["a", "b", "c"], {"fake_label": "a", "real_label": "c"}, ["fake", None, "real"]),
    ],
)
def test_labels(column, values, options, expected):
    found = read_corpus([{"text": "t", column: value} for value in values], ReadOptions(**options))
    assert [item.label for item in found.items] == expected
    assert len(found.left_out) == expected.count(None)


@pytest.mark.parametrize("values", [[0, 1], [True, False], ["fake", "real", "1"]])
def test_labels_that_could_go_either_way_are_asked_about(values):
    with pytest.raises(GullibleError, match=r"(?s)story 0.*story 1.*fake.label"):
        read_corpus([{"text": f"story {n}", "label": value} for n, value in enumerate(values)])


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.jsonl", '{"text": "a"}\n{"text": \n', {}, r"a.jsonl, line 2: not valid JSON"),
        ("a.jsonl", "[1]", {}, "line 1: expected an object"),
        (
            "a.jsonl",
            '{"id": 1, "text": "a"}\n{"id": 1, "text": "b"}',
            {},
            "line 2: the id '1' is on an earlier row",
        ),
        ("a.jsonl", '{"text": "a", "comments": {"b": 1}}', {}, "comments must be a list"),
        ("a.jsonl", '{"text": ' + "[" * 5000 + "]" * 5000 + "}", {}, "nesting"),
        ("a.jsonl", '{"text": "a", "x": ' + "[" * 40 + "]" * 40 + "}", {}, "nesting"),
        ("a.csv", 'id,text\n1,"open\n2,b\n', {}, "line 2.*quotation"),
        ("a.csv", "id,text\n1,a,b\n", {}, "line 2: 3 cells under 2 columns"),
        ("a.csv", "id,text\n5.52785E+17,a\n", {}, "lost digits"),
        ("a.csv", "id,text,Text\n1,a,b\n", {}, "two columns"),
        ("a.csv", "id,story\n1,a\n", {}, "--column text="),
        ("a.csv", "id,text\n1,a\n", {"columns": {"label": "Nope"}}, "no column 'Nope'"),
        ("a.csv", "text,label\na,fake\nb,real\n", {"fake_label": "fkae"}, "no row has that label"),
        ("a.csv", "text,comments\na,['one' 'two']\n", {}, "line 2"),
        ("a.csv", "", {}, "no items"),
        ("a.csv", bytes(range(256)) * 9, {}, "a.csv does not look like text"),
        ("a.csv.gz", gzip.compress(b"text\na\n" * 99)[:-12], {}, "a.csv.gz cannot be read"),
        ("a.xlsx", "text", {}, "not a readable xlsx"),
        ("a.parquet", "text", {}, "not a readable Parquet"),
        ("a.pdf", "text", {}, "no known format"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_bad_input_is_named(tmp_path, name, content, options, message):
    with pytest.raises(GullibleError, match=message):
        read(tmp_path, name, content, **options)


def test_bare_quotation_marks_in_a_headless_tsv_lose_no_row(tmp_path):
    found = read(
        tmp_path,
        "a.tsv",
        'x\tfake\t"Open quote\ny\treal\tplain\nz\tfake\tend" here\n',
        columns={"text": "3", "label": "2"},
    )
    assert [item.text for item in found.items] == ['"Open quote', "plain", 'end" here']


def test_dates_take_one_order_for_the_column_or_say_that_they_cannot():
    def corpus(*dates, **options):
        return read_corpus([{"text": "t", "date": date} for date in dates], ReadOptions(**options))

    february = datetime(2024, 2, 1, tzinfo=UTC)
    spellings = [
        "01/02/2024",
        "2024-02-01",
        "1 Feb 2024",
        1706745600,
        45323,
        "2024-02-01T01:00+01:00",
    ]
    assert [item.time for item in corpus(*spellings, "13/02/2024").items][:-1] == [february] * 6
    assert "clear zone" in corpus("1 Feb 2024 10:00 CST").time_problem
    assert "--dates day-first" in corpus("01/02/2024").time_problem
    assert corpus("02/01/2024", dates="month-first").items[0].time == february


def test_comments_in_a_second_table_and_defends_pair(tmp_path):
    (tmp_path / "c.csv").write_text(
        "id,thread_id,text,time\n9,a,later,2024-01-02\n8,a,first :: only,2024-01-01\n"
    )
    found = read(tmp_path, "t.csv", "id,text\na,post\nb,other\n", comments_table=tmp_path / "c.csv")
    assert [item.comments for item in found.items] == [("first :: only", "later"), ()]
    with pytest.raises(GullibleError, match="a comment on 'a', which is no item's id"):
        read(tmp_path, "t.csv", "id,text\nb,other\n", comments_table=tmp_path / "c.csv")
    (pair := tmp_path / "pair").mkdir()
    (pair / "site_content_no_ignore.tsv").write_text(
        "id\tlabel\tcontent\na\t1\tpost\nb\t0\tother\n"
    )
    (pair / "site_comment_no_ignore.tsv").write_text("id\tcomment\na\tone::two\n")
    assert read_corpus(pair, ReadOptions(fake_label="1")).items[0] == Item(
        "a", "post", comments=("one", "two"), label="fake"
    )


def test_a_row_for_each_post_makes_accounts(tmp_path):
    found = read(
        tmp_path, "a.csv", "account,text,label\nu,one,spreader\nv,two,real\nu,three,spreader\n"
    )
    assert (found.kind, found.items[0]) == (
        "account",
        Item("u", comments=("one", "three"), label="fake"),
    )
    with pytest.raises(GullibleError, match="line 3: account 'u' has another label"):
        read(tmp_path, "a.csv", "account,text,label\nu,one,fake\nu,two,real\n")


texts = st.text(max_size=30).map(str.strip)
items = st.lists(
    st.builds(
        Item,
        id=st.text("abc019=-", min_size=1, max_size=20),
        text=texts,
        title=texts,
        comments=st.lists(texts.filter(bool), max_size=3).map(tuple),
        label=st.sampled_from(["fake", "real", None]),
        time=st.none()
        | st.datetimes(datetime(1990, 1, 1), datetime(2090, 1, 1), timezones=st.just(UTC)),
    ),
    min_size=1,
    max_size=4,
    unique_by=lambda item: item.id,
)


@given(items, st.sampled_from([".jsonl", ".jsonl.gz", ".json", ".parquet"]))
def test_what_is_written_reads_back_the_same(tmp_path_factory, items, suffix):
    path = tmp_path_factory.getbasetemp() / f"round{suffix}"
    export(Corpus(items), path, force=True)
    assert read_corpus(path).items == items


@given(
    st.lists(
        st.text(
            st.characters(categories=["L", "N", "P", "S", "Zs"], include_characters="\n\t"),
            max_size=20,
        ).map(str.strip),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from(",;\t|"),
)
def test_any_text_survives_a_delimited_file(tmp_path_factory, texts, separator):
    path = tmp_path_factory.getbasetemp() / "round.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
    assert [item.text for item in read_corpus(path).items] == texts


def test_a_count_of_replies_is_not_a_reply(tmp_path):
    found = read(tmp_path, "a.csv", "text,comments,replies\na,12,7\nb,0,one::two\n")
    assert [item.comments for item in found.items] == [("7",), ("one", "two")]
    assert read_corpus([{"text": "a", "replies": 3}]).kind == "article"


def test_a_late_accent_decides_the_encoding(tmp_path):
    content = "text\n" + "plain words\n" * 200_000 + "the mayor\u2019s café\n"
    assert (
        read(tmp_path, "a.csv", content.encode("cp1252")).items[-1].text == "the mayor\u2019s café"
    )


@pytest.mark.parametrize("in_memory", [True, False])
def test_a_language_picks_rows_and_one_that_is_absent_is_an_error(tmp_path, in_memory):
    rows = [{"text": "one", "lang": "en"}, {"text": "dos", "lang": "es"}]
    (tmp_path / "a.json").write_text(json.dumps(rows))

    def scored(lang):
        data, read = rows if in_memory else tmp_path / "a.json", ReadOptions(lang=lang)
        return gullible.predict(data, model=lambda items: [0] * len(items), read=read).rows

    assert [row["id"] for row in scored("es")] == ["2"]
    with pytest.raises(GullibleError, match="no items in the language 'fr'"):
        scored("fr")
