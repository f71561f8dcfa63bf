import csv
import datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from signtext.core.errors import InputError
from signtext.formats.tables import read_table

COLUMNS = {"file": ("video",), "text": ("sentence",)}


def read(tmp_path, content):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, COLUMNS, ("start",))


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ('file,text,start\na.mp4,"Grüß dich, du",62.5\n', 2),
        ("\ufeffFile;TEXT;Start\r\na.mp4;Grüß dich, du;62,5\r\n;;\r\n", 2),
        ("My corpus, 2024\n\nstart\tVideo\tnotes\tSentence\n\n1:02.5\ta.mp4\t\tGrüß dich, du", 5),
        ("sep=|\r file | text | Start (s) \r a.mp4 | Grüß dich, du | 00:01:02,500 \r", 3),
        (',file,text,start,\n,a.mp4, "Grüß dich, du",62.5,\n,file,text,start,\n', 2),
    ],
)
def test_every_way_of_saving_gives_the_same_row(tmp_path, content, line):
    [row] = read(tmp_path, content)
    assert (row["file"], row["text"], row.seconds("start")) == ("a.mp4", "Grüß dich, du", 62.5)
    assert row.line == line


def test_thousands_may_be_grouped(tmp_path):
    rows = read(tmp_path, "file;text;start\na;b;1,234.5\na;b;1.234,5\na;b;1\xa0234,5")
    assert [row.seconds("start") for row in rows] == [1234.5] * 3


def test_a_workbook_with_a_cover_sheet_a_title_and_typed_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this corpus"])
    sheet = book.create_sheet()
    for row in (
        ["Clips"],
        [],
        ["File", "Text", "Start"],
        [7.0, "one", datetime.time(0, 1, 2, 500000)],
        ["b", 2024, datetime.timedelta(seconds=62.5)],
    ):
        sheet.append(row)
    book.save(tmp_path / "table.xlsx")
    rows = read_table(tmp_path / "table.xlsx", COLUMNS, ("start",))
    found = [(row.line, row["file"], row["text"], row.seconds("start")) for row in rows]
    assert found == [(4, "7", "one", 62.5), (5, "b", "2024", 62.5)]


@pytest.mark.slow
@given(
    st.lists(st.text('ab ,;|"\n', min_size=1).map(str.strip).filter(bool), min_size=1),
    st.sampled_from(",;\t"),
)
def test_reads_what_the_csv_module_writes(tmp_path_factory, texts, delimiter):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(
            [["file", "text"], *(["f", text] for text in texts)]
        )
    assert [row["text"] for row in read_table(path, COLUMNS)] == texts


def test_quotation_marks_in_an_unquoted_table_are_text(tmp_path):
    texts = ['"Aahh", good.', '"It opens here', "goes on", 'and closes."', '"Never closed', "end"]
    rows = read(tmp_path, "file\ttext\n" + "".join(f"f\t{text}\n" for text in texts))
    assert [row["text"] for row in rows] == texts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header row"),
        ("file,text\n#NAME?,b", "line 2: a spreadsheet took"),
        ("film,text\na,b", "line 1: the header row has no column 'file' or 'video'"),
        ("file,text\na,Hello, you", "line 2: has more cells"),
        ("file,text,Text\na,b,c", "two columns are called"),
        ("file,text\na,Grüße".encode("cp1252"), "save it as UTF-8"),
        ("file,text\na,b".encode("utf-16-le"), "save it as UTF-8"),
        ('file,text,start\na,b,"1,234"', "line 2: start is '1,234', which is ambiguous"),
        ("file,text,start\na,b,soon", "line 2: start is 'soon'"),
        ("file,text,start\na,b,nan", "line 2: start is 'nan'"),
        ("file,text,start\na,b,-1", "before the start"),
    ],
)
def test_refusals_name_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        [row.seconds("start") for row in read(tmp_path, content)]
