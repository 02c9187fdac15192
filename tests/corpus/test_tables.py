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

        def with_format(self, _):
            return self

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
        ("a.jsonl", '{"text": "a", "comments": [{"b": "it was not so"}]}', {}, "comment=b"),
        ("a.jsonl", '{"text": ' + "[" * 5000 + "]" * 5000 + "}", {}, "nesting"),
        ("a.jsonl", '{"text": "a", "x": ' + "[" * 300 + "]" * 300 + "}", {}, "nesting"),
        ("a.csv", 'id,text\n1,"open\n2,b,c\n', {}, "line 2.*quotation"),
        ("a.csv", "id,text,label\n1,one\ntwo,fake\n", {}, "line 2: 2 cells under 3 columns"),
        ("a.csv", "version https://git-lfs.github.com/spec/v1\n", {}, "git lfs pull"),
        ("a.parquet", "version https://git-lfs.github.com/spec/v1\n", {}, "git lfs pull"),
        ("a.csv", "tweet_id,likes\n1,2\n", {}, "only ids or numbers"),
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
    found = corpus("1 Feb 2024 10:00 CST", "2024-02-30", "2024-02-01")
    assert [item.time for item in found.items] == [None, None, february]
    assert "clear zone, left out: 2" in found.notes[-1]
    assert "--dates day-first" in corpus("01/02/2024").time_problem
    assert corpus("02/01/2024", dates="month-first").items[0].time == february


def test_comments_in_a_second_table_and_defends_pair(tmp_path):
    (tmp_path / "c.csv").write_text(
        "id,thread_id,text,time\n9,a,later,2024-01-02\n8,a,first :: only,2024-01-01\n"
    )
    found = read(tmp_path, "t.csv", "id,text\na,post\nb,other\n", comments_table=tmp_path / "c.csv")
    assert [item.comments for item in found.items] == [("first :: only", "later"), ()]
    with pytest.raises(GullibleError, match="No comment is on any of the posts"):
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
    content = "text\n" + ("plain words " * 100 + "\n") * 2000 + "the mayor\u2019s café\n"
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


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        (
            "cp1254",
            "Yar\u0131n bütün okullar kapal\u0131 olacak diye aç\u0131kland\u0131ğ\u0131 söyleniyor",
        ),
        ("cp1257", "Rytoj visos mokyklos bus uždarytos dėl šalčio, praneša žiniasklaida"),
        ("cp874", "พรุ่งนี้โรงเรียนทุกแห่งจะปิดทำการ"),
        ("big5", "據說明天所有學校都將停課"),
        ("utf-16-le", "El niño está aquí después de la reunión"),
    ],
)
def test_code_pages(tmp_path, encoding, text):
    found = read(tmp_path, "a.tsv", f"id\ttext\tlabel\n1\t{text}\tfake\n".encode(encoding))
    assert found.items[0].text == text


@pytest.mark.parametrize("line", [2, 150, 301])
@pytest.mark.parametrize("start", ["caf", "a text that met the limit of its column, in the caf"])
def test_a_cut_character_is_refused_by_line(tmp_path, line, start):
    lines = [b"id,text\n", *(f"{n},El niño llegó ayer\n".encode() for n in range(300))]
    lines[line - 1] = f"x,{start}".encode() + b"\xc3\n"
    with pytest.raises(GullibleError, match=f"line {line} cannot be decoded as utf-8"):
        read(tmp_path, "a.csv", b"".join(lines))


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.tsv", 'id\ttext\n1\t"one\ntwo"\n2\tb\n', ["one\ntwo", "b"]),
        ("a.tsv", 'text\tlabel\n"one\tfake\nb\treal\nc"\tfake\t\n', ['"one', "b", 'c"']),
        ("a.csv", 'id,text\n1,"Dam" is empty\n2,"open\n', ['"Dam" is empty', '"open']),
        ("a.csv", "tweet,kind,flag\nDam,claim,real\nBus,post,title\n", ["Dam", "Bus"]),
        ("a.csv", "Posts\nid,text,note\n1,a\n", ["a"]),
        ("a.csv", ",tweet,kind\n0,Dam,claim\n", ["Dam"]),
        ("a.csv", "id,text,label,likes\n1,a,fake,2\nTotal,,,2\n", ["a"]),
        ("a.json", '{"columns": ["text"], "index": [0], "data": [["a"]]}', ["a"]),
        ("a.json", '{"x": {"text": "a"}, "y": {"text": "b"}}', ["a", "b"]),
        ("a.json", '{"text": ["a", "b"], "id": [1, 2]}', ["a", "b"]),
    ],
)
def test_cells(tmp_path, name, content, texts):
    assert [item.text for item in read(tmp_path, name, content).items] == texts


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_a_text_that_a_workbook_took_for_a_formula(tmp_path, engine):
    pd.DataFrame({"text": ["=> it is shut", "b"], "n": [0, 1]}).to_excel(
        tmp_path / "a.xlsx", engine=engine
    )
    first = read_corpus(tmp_path / "a.xlsx").items[0]
    assert (first.text, first.extra) == ("=> it is shut", {"n": 0})


@pytest.mark.parametrize(
    "cells",
    [
        {"time": "Wed Jan 01 2020 14:30:00 GMT+0200 (Eastern European Standard Time)"},
        {"time": "2020-01-01 07:30:00 UTC-05:00"},
        {"time": "Wed Jan 01 18:00:00 +0530 2020"},
        {"time": "Jan 1, 2020 12:30 PM"},
        {"time": "\ufeff1 Jan 2020 12:30"},
        {"time": "2020年1月1日 12:30"},
        {"time": "202001011230"},
        {"time": 1577881800_000},
        {"time": 1577881800_000_000_000},
        {"time": {"$date": 1577881800_000}},
        {"date": "2020-01-01", "time": "12:30:00"},
    ],
)
def test_spellings_of_one_time(cells):
    assert read_corpus([{"text": "t"} | cells]).items[0].time == datetime(
        2020, 1, 1, 12, 30, tzinfo=UTC
    )


def test_times_that_were_not_read_are_exported_as_written(tmp_path):
    gullible.data([{"text": "t", "date": "01/02/2024"}], export=tmp_path / "a.jsonl")
    again = read_corpus(tmp_path / "a.jsonl", ReadOptions(dates="day-first"))
    assert again.items[0].time == datetime(2024, 2, 1, tzinfo=UTC)


def test_a_count_is_known_wherever_it_first_shows(tmp_path):
    found = read(tmp_path, "a.csv", "text,comments\n" + "a,\n" * 300 + "b,55\n")
    assert found.kind == "article"


def test_lazy_frames_indexes_and_sequences_of_structs():
    assert read_corpus(pl.LazyFrame(ROWS)).items == ITEMS
    assert read_corpus(pd.DataFrame(ROWS).set_index("id")).items == ITEMS
    assert read_corpus(iter(ROWS)).items == ITEMS
    row = {"text": "t", "comments": {"text": ["b", "a"], "time": ["2020-01-02", "2020-01-01"]}}
    assert read_corpus([row]).items[0].comments == ("a", "b")


def test_parquet_from_hugging_face_names_its_classes(tmp_path):
    info = {"info": {"features": {"text": {}, "label": {"names": ["real", "fake"]}}}}
    table = pl.DataFrame({"text": ["a", "b", "c"], "label": [1, 0, -1]})
    table.write_parquet(tmp_path / "a.parquet", metadata={"huggingface": json.dumps(info)})
    assert [i.label for i in read_corpus(tmp_path / "a.parquet").items] == ["fake", "real", None]


@pytest.mark.parametrize("text", ["El niño llegó ayer", "據說明天所有學校都將停課"])
def test_a_cut_character_in_a_line_of_typical_length_is_refused_too(tmp_path, text):
    lines = [f"{'x' * n} {text}é".encode() for n in range(21)]
    lines[10] = lines[10][:-1]
    with pytest.raises(GullibleError, match="line 12 cannot be decoded as utf-8"):
        read(tmp_path, "a.csv", b"\n".join([b"text", *lines, b""]))


def test_columns_that_a_format_cannot_hold(tmp_path):
    rows = [{"text": "a", "score": float("nan"), "deep": {"x": [float("inf"), 1]}}]
    gullible.data(rows, export=tmp_path / "a.jsonl")
    extra = read_corpus(tmp_path / "a.jsonl").items[0].extra
    assert extra == {"score": None, "deep": {"x": [None, 1]}}
    for cell in (10**40, "half an emoji \ud83d", [1, "b"]):
        with pytest.raises(GullibleError, match=r"Parquet cannot hold.*Write \.jsonl"):
            gullible.data([{"text": "a", "x": cell}], export=tmp_path / "a.parquet")


@pytest.mark.parametrize("content", [b"plain", gzip.compress(b"some text")[:12]])
def test_an_output_that_cannot_be_unpacked_is_kept(tmp_path, content):
    (path := tmp_path / "a.jsonl.gz").write_bytes(content)
    with pytest.raises(GullibleError, match="holds something else"):
        gullible.data(ROWS, export=path)
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("cells", "joined"),
    [
        (["x::y", '["a", "b"]', ""], True),
        (['["a", "b"]', "", "x::y"], True),
        (["", '["a", "b"]', ""], False),
        ([""], True),
    ],
)
def test_where_any_cell_is_joined_a_list_may_be_one_comment(cells, joined):
    items = read_corpus([{"text": "t", "comments": cell} for cell in cells]).items
    assert {item.joined for item in items} == {joined}


def test_with_no_labels_the_likely_columns_are_named():
    rows = [{"text": "t", "mod_call": n % 2, "likes": n} for n in range(9)]
    assert read_corpus(rows).notes[-1].endswith("a few values: `mod_call`.")
