import datetime
import re
import shlex

import numpy as np
import openpyxl
import pytest

from signtext.core.clip import Source
from signtext.core.errors import InputError, SigntextError
from signtext.corpora.composing.dictionary_table import read_entries
from signtext.corpora.manifest import read_corpus
from signtext.features.probing import frame_rate

SPANS = [(0.8, 2.0), (3.9, 5.1)]


@pytest.fixture
def table(files, prepare):
    def run(text, **options):
        return prepare("table", files({"t.csv": text}) / "t.csv", split="dev", **options)

    return run


def spans(corpus):
    return [(clip.start, clip.end) for clip in corpus.splits["dev"]]


@pytest.mark.parametrize("name", ["sec", "ms", "duration"])
def test_the_reported_tables(data, prepare, name):
    corpus = prepare("table", data / f"faults/time-columns-ignored/{name}.csv", split="dev")
    assert spans(corpus) == SPANS and not corpus.info.notes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("headings", "first", "second"),
    [
        ("In,Out", "0:00.8,0:02", "3.9,5.1"),
        ("start_time,stop_time", "0.8,2", "3.9,5.1"),
        ("startMs,durationMs", "800,1200", "3900,1200"),
        ("Time start [s],Time end [s]", "0.8,2", "3.9,5.1"),
        ("Begin Time - msec,End Time - msec", "800,2000", "3900,5100"),
        ("Start time (in seconds),End time (in seconds)", "0.8,2", "3.9,5.1"),
        ("onset,offset", "0.8,2", "3.9,5.1"),
        ("t_start,t_end", "0.8,2", "3.9,5.1"),
        ("end,duration", "2,1.2", "5.1,1.2"),
        ("start_frame,end_frame,fps", "8,20,10", "117,153,30"),
        ("frame_start,num_frames,fps", "8,12,10", "39,12,10"),
        ("start_frame,end_frame,start,end", "8,20,0.8,2", "39,51,3.9,5.1"),
    ],
)
def test_clear_headings_are_read(table, headings, first, second):
    assert spans(table(f"file,text,{headings}\na.mp4,We.,{first}\na.mp4,Wet.,{second}")) == SPANS


def test_frames_take_the_rate_of_their_video_or_ask(data, table):
    folder = data / "faults/time-columns-ignored"
    text = "file,text,start_frame,end_frame\nlesson.mp4,We.,20,50"
    rate = frame_rate(Source(folder / "lesson.mp4"))
    assert spans(table(text, media=folder)) == [(20 / rate, 50 / rate)]
    with pytest.raises(InputError, match=r"counts frames.*give --fps"):
        table(text)


@pytest.mark.parametrize("cells", ["20,50", "40,52", "800,2000", "800.5,2000.5"])
def test_bare_frames_and_milliseconds_are_not_taken_for_seconds(data, table, cells):
    with pytest.raises(InputError, match="the unit of 'start' and 'end' is not stated"):
        table(
            f"file,text,start,end\nlesson.mp4,We.,{cells}",
            media=data / "faults/time-columns-ignored",
        )


def test_whole_seconds_are_read_and_long_ones_may_be_stated(table):
    assert spans(table("file,text,start,end\na.mp4,We.,100,104")) == [(100, 104)]
    assert spans(table("file,text,Start (s),End (s)\na.mp4,We.,100,250")) == [(100, 250)]


@pytest.mark.slow
def test_the_advice_can_be_typed(data, prepare, cli, tmp_path):
    source = data / "faults/table-ignored-columns/dev.csv"
    with pytest.raises(InputError) as refusal:
        prepare("table", source)
    advice = shlex.split(re.search(r"give (--column.*?);", str(refusal.value))[1])
    options = (*advice, "--fps", 50, "--split", "dev", "--output", tmp_path)
    assert "(camera)" in cli("prepare", "table", source, *options).stderr
    corpus = read_corpus(tmp_path)
    first = corpus.splits["dev"][0]
    assert (first.text, first.glosses) == ("der hund schläft", ("HUND", "SCHLAFEN"))
    assert spans(corpus) == [(2, 5), (6, 9)] and corpus.info.written_language == "de"


@pytest.mark.parametrize(
    ("text", "heading", "name"),
    [
        ("file,text,Anfang,Ende\na,Hi,1,2", "Anfang", "start"),
        ("file,text,alku,loppu\na,Hi,1.5,2.5", "alku", "start"),
        ("file,text,alku,loppu\na,Hi,1,2\nb,Hi,2,4\nc,Hi,3,5", "alku", "start"),
        ("file,text,start,length\na,Hi,1,2", "length", "duration"),
        ("file,gloss,de\na,WIR,wir", "de", "text"),
        ("file,text,when\na,Hi,0:01-0:02", "when", "start"),
        ("file,text,x\na,Hi,1\na,Ho,2", "x", "start"),
        ("file,text,start,bis\na,Hi,1,2\na,Ho,3,4", "bis", "end"),
        ("file,gloss,Satz\na,HUND,Der Hund schläft.", "Satz", "text"),
        ("file,gloss,ger_text,eng_text\na,HUND,Hund,dog", "ger_text", "text"),
        ("file,text,Gebärden\na,Hi,HUND SCHLAFEN", "Gebärden", "glosses"),
        ("file,text,fold\na,Hi,test", "fold", "split"),
        ("text,gloss,Film\nHi,HI,a.mp4", "Film", "file"),
    ],
)
def test_a_column_that_could_matter_stops_the_run(table, text, heading, name):
    advice = shlex.quote(f"{name}={heading}" + ":seconds" * (name in ("start", "end")))
    with pytest.raises(InputError, match=f"give --column {advice}.*--ignore-column"):
        table(text)


def test_columns_may_be_mapped_and_ignored(table):
    text = "Film,Satz,von,bis,fold\na.mp4,Hi,800,2000,test"
    mapped = ("file=film", "text=Satz", "start=von:ms", "end=bis:ms")
    assert spans(table(text, column=mapped, ignore_column=("fold",))) == SPANS[:1]
    both = table("file,ger_text,eng_text\na,Hund,dog", written_language="en")
    assert both.splits["dev"][0].text == "dog"


def test_harmless_columns_are_all_named(table):
    corpus = table(
        "file,text,duration,width,height,notes,sentence_id,\na,Hi,2.5,480,640,Too dark to see.,s1,x"
    )
    assert spans(corpus) == [(None, None)]
    named = "duration, width, height, notes, sentence_id, column 8"
    assert f"columns of t.csv not read: 6 ({named})" in corpus.info.notes


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("colour=x", "write NAME=HEADING"),
        ("start=x:beats", "the units are"),
        ("start=y", "has no column 'y'"),
    ],
)
def test_a_wrong_mapping_is_refused(table, column, message):
    with pytest.raises(SigntextError, match=message):
        table("file,text,x\na,Hi,1", column=(column,))


def test_a_row_without_times_does_not_get_the_whole_video(table):
    with pytest.raises(InputError, match="line 3: has no times, though line 2"):
        table("file,text,start,end\na,Hi,1,2\na,Ho,,")


def test_minutes_and_seconds_as_excel_stores_them(data, prepare):
    assert spans(prepare("table", data / "faults/excel-minutes/t.xlsx", split="dev")) == [
        (12.5, 15)
    ]


@pytest.mark.parametrize(
    ("start", "end"),
    [
        (datetime.time(0, 12), datetime.time(0, 15)),
        (datetime.time(0, 12), "0:15.5"),
        (datetime.timedelta(hours=25, minutes=30), datetime.timedelta(hours=25, minutes=31)),
    ],
)
def test_cells_that_show_hours_are_refused(tmp_path, prepare, start, end):
    book = openpyxl.Workbook()
    book.active.append(["file", "text", "start", "end"])
    book.active.append(["a", "Hi", start, end])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="line 2: the cell under 'start' is"):
        prepare("table", tmp_path / "t.xlsx")


def test_a_sentence_may_end_on_the_minute_but_not_last_minutes(table):
    assert spans(table("file,text,start,end\na,Hi,0:14:57,0:15:00")) == [(897, 900)]
    with pytest.raises(InputError, match="the cell under 'end' is 00:15:00"):
        table("file,text,start,end\na,Hi,00:12.5,00:15:00")


def test_spans_of_a_file_without_a_rate(files, table):
    np.save(files({"t.csv": ""}) / "a.npy", np.ones((150, 4)))
    header = "file,text,start,end\n"
    with pytest.raises(InputError, match=r"a\.npy: states no frame rate.*--fps"):
        table(header + "a.npy,Hi,1,2.5")
    assert table(header + "a.npy,Hi,1,2.5", fps=30).splits["dev"][0].fps == 30
    for telling in ("a.npy,Hi,1,6", "a.npy,Hi,0.04,1.16\na.npy,Ho,2.44,3.08"):
        assert "read at 25 a second" in table(header + telling).info.notes[0]


def test_a_dictionary_is_held_to_the_same(files, caplog):
    def read(text):
        return read_entries(files({"signs.csv": text}) / "signs.csv")

    [entry] = read("gloss,media,Start (ms),End (ms),camera\nWE,a.mp4,800,2000,A")
    assert (entry.source.start, entry.source.end) == SPANS[0] and "1 (camera)" in caplog.text
    with pytest.raises(InputError, match=r"rename it 'start \(frames\)'"):
        read("gloss,media,start,end\nWE,a.mp4,20,50")
    with pytest.raises(InputError, match="'Anfang' is not read, and could be the times"):
        read("gloss,media,Anfang,Ende\nWE,a.mp4,1,2")


@pytest.mark.slow
@pytest.mark.parametrize(
    "columns",
    [
        "age,height 25,170 31,165 44,180",
        "x,y 10,100 20,200 30,310",
        "quality,score 1,3 2,4 3,5",
        "timestamp 1700000000 1700000500 1700000900",
        "label greeting weather question",
        "location NEW_YORK LOS_ANGELES SAN_JOSE",
        "from,to ASL,English ASL,English ASL,English",
        "bit_rate 2000 3000 2500",
    ],
)
def test_a_harmless_column_is_named_and_stops_nothing(files, prepare, columns):
    heading, *cells = (each.replace("_", " ") for each in columns.split())
    rows = "".join(f"{at}.mp4,Hi.,{cell}\n" for at, cell in enumerate(cells))
    corpus = prepare("table", files({"t.csv": f"file,text,{heading}\n{rows}"}), split="dev")
    assert [(clip.start, clip.end) for clip in corpus.splits["dev"]] == [(None, None)] * 3
    assert any(heading.replace(",", ", ") in note for note in corpus.info.notes)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("start\na,A.,0\na,B.,3.9", "line 2: has no end.*through line 3"),
        ("start,end\na,A.,0.8,\na,B.,3.9,5", "line 2: has no end"),
        ("start,end\na,A.,0.0000092,0.000023", "fractions of a day"),
    ],
)
def test_times_that_would_give_other_footage_are_refused(files, prepare, table, message):
    with pytest.raises(InputError, match=message):
        prepare("table", files({"t.csv": f"file,text,{table}"}))


def test_an_offset_beside_a_duration_is_the_start(files, prepare):
    table = "file,text,offset,duration\na.mp4,A.,0.5,1.25\na.mp4,B.,3,0"
    corpus = prepare("table", files({"t.csv": table}), split="dev")
    assert (corpus.splits["dev"][0].start, corpus.splits["dev"][0].end) == (0.5, 1.75)
    assert any("do not end after they start: 1 (line 3)" in note for note in corpus.info.notes)
