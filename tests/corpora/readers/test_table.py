import numpy as np
import openpyxl
import pytest

from signtext.core.errors import InputError
from signtext.corpora.checks.survey import survey


def test_arrays_are_sorted_by_shape_and_every_column_is_kept(files, prepare):
    source = files(
        {
            "t.csv": "File;Gloss;Split;Signer;Start;End;FPS;Gloss spans\n"
            "dense.npy;A B;Validation;ann;0:01;2,5;30;1-1,5 1,5-2,5\n"
            "hands.npy;A;train;;;;;[[0.5, 1]]\nbody;A;train\n"
        }
    )
    for name, shape in {"dense": (9, 4), "hands": (9, 2, 21, 3), "body": (9, 133, 3)}.items():
        np.save(source / name, np.ones(shape))
    corpus = prepare("table", source / "t.csv")
    [dense], [hands, body] = corpus.splits["dev"], corpus.splits["train"]
    assert (dense.features.name, dense.media, dense.signer) == ("dense.npy", None, "ann")
    assert (dense.start, dense.end, dense.fps, dense.gloss_spans) == (
        1,
        2.5,
        30,
        ((1, 1.5), (1.5, 2.5)),
    )
    assert (hands.media.name, body.media.name, hands.gloss_spans) == (
        "hands.npy",
        "body.npy",
        ((0.5, 1),),
    )


def test_files_are_found_as_people_write_them_and_missing_ones_stay_as_text(files, prepare):
    rows = ["C:\\Users\\me\\two\\a.mp4", "one\\a.mp4", "B.MOV", "frames", "gone/a.mp4"]
    names = ["v/one/a.mp4", "v/two/a.mp4", "v/b.mov", "v/frames/1.png"]
    source = files(
        {"t.csv": "file,text\n" + "".join(f"{row},Hi\n" for row in rows)} | dict.fromkeys(names, "")
    )
    corpus = prepare("table", source, split="test")
    assert [
        (clip.id, clip.media and clip.media.relative_to(source).as_posix())
        for clip in corpus.splits["test"]
    ] == [
        ("a-1", "v/two/a.mp4"),
        ("a-2", "v/one/a.mp4"),
        ("B", "v/b.mov"),
        ("frames", "v/frames"),
        ("a-3", None),
    ]
    assert "files not found (see --media): 1 (gone/a.mp4)" in corpus.info.notes


@pytest.mark.slow
def test_every_real_pose_and_feature_file(data, files, prepare):
    paths = [*(data / "formats/pose").iterdir(), *(data / "formats/i3d").iterdir()]
    source = files(
        {"t.csv": "id,file,text\n" + "".join(f"{path.name},{path},Hi\n" for path in paths)}
    )
    corpus = prepare("table", source, split="train", allow_outside=data)
    [problem] = survey(corpus).problems
    assert len(corpus.splits["train"]) == 7
    assert problem.clip == "CzkLI34HFIg_20-5-rgb_front.npy" and "unpooled" in problem.problem
    assert "unpooled" in corpus.info.notes[0]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("file,notes\na,b", "needs a file column, and a text or glosses column"),
        ("file,text,split\na,b,train\nc,d,tset", "line 3: the split is 'tset'"),
        ("id,file,text\n1,a,b\n1,c,d", "line 3: the id '1' is on line 2"),
        ("file,glosses,gloss spans\na,A B,0-1", "line 2: 2 times for 2 glosses"),
        ("file,text,fps\na,b,0", "line 2: fps is 0"),
        ("file,text\nx.mp4,b", "could be .* or .*; name its folder"),
    ],
)
def test_refusals_name_the_cause(files, prepare, table, message):
    with pytest.raises(InputError, match=message):
        prepare("table", files({"t.csv": table, "one/x.mp4": "", "two/x.mp4": ""}))


def test_text_is_cleaned_and_files_are_found_as_the_disk_spells_them(files, prepare):
    name = "Mu\u0308nchen/gru\u0308n 9.00\u202fAM.mov"
    table = f"file,text,glosses\n../{name},Scho\u0308n\xa0gru\u0308n\u200b.,GRU\u0308N \u200b"
    source = files({"tables/t.csv": table, name: ""})
    [clip] = prepare("table", source / "tables/t.csv", split="dev", media=source).splits["dev"]
    assert (clip.text, clip.glosses) == ("Schön grün.", ("GRÜN",))
    assert clip.media.samefile(source / name)


def test_media_is_found_by_id(data, prepare):
    source = data / "faults/table-id-gloss"
    for given in (source, source / "dev.txt"):
        clips = prepare("table", given, split="dev").splits["dev"]
        assert [(clip.id, clip.media.name, clip.glosses) for clip in clips] == [
            ("01_0001", "01_0001.npy", ("DOG", "SLEEP")),
            ("01_0002", "01_0002.npy", ("TOMORROW", "RAIN")),
        ]


def texts(corpus):
    return {split: [clip.text for clip in clips] for split, clips in corpus.splits.items()}


@pytest.mark.parametrize("name", ["{}.csv", "isharah_{}.txt", "{}/labels.tsv"])
def test_a_folder_of_one_table_a_split(files, prepare, name):
    splits = ("train", "val", "test")
    source = files(
        {name.format(split): f"id|text\n1|In {split}." for split in splits}
        | {f"{split}/1.mp4": "" for split in splits}
    )
    corpus = prepare("table", source)
    assert texts(corpus) == {"train": ["In train."], "dev": ["In val."], "test": ["In test."]}
    clips = [clip for clips in corpus.splits.values() for clip in clips]
    assert tuple(clip.media.parent.name for clip in clips) == splits
    assert len({clip.id for clip in clips}) == 3


def test_two_tables_of_a_split_need_a_choice(files, prepare):
    names = ("train.csv", "dev.csv", "train_clean.csv", "dev_clean.csv", "all.csv")
    source = files({name: f"file,text\n{name}.mp4,{name}" for name in names})
    with pytest.raises(InputError, match="--variant plain or --variant clean"):
        prepare("table", source)
    corpus = prepare("table", source, variant="clean")
    assert texts(corpus) == {"train": ["train_clean.csv"], "dev": ["dev_clean.csv"], "test": []}
    assert "tables not read: 3 (all.csv, dev.csv, train.csv)" in corpus.info.notes


def workbook(path, *names):
    book = openpyxl.Workbook()
    book.active.append(["About these clips"])
    for name in names:
        sheet = book.create_sheet(name)
        sheet.append(["file", "text"])
        sheet.append([f"{name}.mp4", name])
    book.save(path)
    return path


def test_sheets_may_be_the_splits(tmp_path, prepare):
    corpus = prepare("table", workbook(tmp_path / "t.xlsx", "Train", "Val", "Test"))
    assert texts(corpus) == {"train": ["Train"], "dev": ["Val"], "test": ["Test"]}
    assert "sheets of t.xlsx not read, lacking the columns: 1 (Sheet)" in corpus.info.notes


def test_other_sheets_need_a_choice(tmp_path, prepare):
    path = workbook(tmp_path / "t.xlsx", "May", "June", "Old copy")
    with pytest.raises(InputError, match="--sheet May --sheet June --sheet 'Old copy'"):
        prepare("table", path)
    corpus = prepare("table", path, sheet=("may", "June"), split="dev")
    assert texts(corpus)["dev"] == ["May", "June"]
    assert "sheets not read: 1 (Old copy)" in corpus.info.notes


def test_rows_marked_test_are_not_trained_on(files, prepare):
    with pytest.raises(InputError, match="line 3: the split is 'test', but"):
        prepare("table", files({"t.csv": "file,text,split\na,b,train\nc,d,test"}), split="train")


def test_landmarks_as_people_save_them_are_media(data, files, prepare):
    folders = [data / "faults/mediapipe-npy", data / "faults/kaggle-parquet"]
    paths = [
        path
        for folder in folders
        for path in folder.iterdir()
        if path.suffix in (".npy", ".parquet", "")
    ]
    rows = "".join(f"{at},{path},Hi\n" for at, path in enumerate(paths))
    corpus = prepare(
        "table", files({"t.csv": "id,file,text\n" + rows}), split="dev", allow_outside=data
    )
    assert len(paths) > 2
    assert [clip.media and clip.media.resolve() for clip in corpus.splits["dev"]] == [
        path.resolve() for path in paths
    ]


def test_a_stated_order_makes_flat_rows_landmarks(files, prepare):
    source = files({"t.csv": "file,text\na.npy,Hi"})
    np.save(source / "a.npy", np.random.default_rng(0).normal(size=(9, 258)))
    [plain] = prepare("table", source, split="dev").splits["dev"]
    [stated] = prepare("table", source, split="dev", landmark_order="pose,left,right").splits["dev"]
    assert plain.media is None
    assert (stated.media, stated.landmark_order) == (source / "a.npy", "pose,left,right")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cell", "glosses"),
    [
        ("['WE', 'THANK YOU']", ("WE", "THANK_YOU")),
        ("['WE' \"DON'T\"]", ("WE", "DON'T")),
        ('["WE","GO"]', ("WE", "GO")),
        ("WE, GO", ("WE", "GO")),
        ("WE|GO", ("WE", "GO")),
        ("RAIN, WE GO", ("RAIN,", "WE", "GO")),
        ("[WE] GO", ("[WE]", "GO")),
        ("NULL", ("NULL",)),
        ("NaN", None),
    ],
)
def test_glosses_as_programs_write_them(files, prepare, cell, glosses):
    source = files({"t.tsv": f"file\ttext\tgloss\na.mp4\tWe go.\t{cell}\nb.mp4\t#N/A\t\n"})
    corpus = prepare("table", source, split="dev")
    assert [clip.glosses for clip in corpus.splits["dev"]] == [glosses]
    assert any("#N/A on line 3" in note for note in corpus.info.notes)


def test_a_stated_order_must_fit_and_leaves_features_alone(files, prepare):
    source = files({"t.csv": "file,text\na.npy,Hi"})
    np.save(source / "a.npy", np.ones((9, 258)))
    with pytest.raises(InputError, match="does not name the parts of 9 x 258"):
        prepare("table", source, landmark_order="pose,face,left,right")
    np.save(source / "a.npy", np.ones((9, 1024)))
    [clip] = prepare("table", source, split="dev", landmark_order="left,right").splits["dev"]
    assert (clip.media, clip.features) == (None, source / "a.npy")
