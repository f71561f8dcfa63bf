import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

from signtext.core.clip import SPLITS, Clip
from signtext.core.errors import InputError
from signtext.corpora import preparing, rewriting
from signtext.corpora.manifest import CorpusInfo, read_corpus
from signtext.corpora.provenance import MADE_FILE, SET_ASIDE_FILE
from signtext.corpora.rewriting import rewrite_corpus

INFO = CorpusInfo("own", "ase", "en")
STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "corpus"


@pytest.fixture
def prepare(tmp_path, folder):
    def run(*texts, name="table", overwrite=False, **options):
        rows = "".join(f"{n},{text},SIGN-{text[0]}\n" for n, text in enumerate(texts))
        (table := tmp_path / f"{name}.csv").write_text(f"id,text,glosses\n{rows}")
        preparing.prepare("table", table, output=folder, **options, overwrite=overwrite)
        return said(folder)

    return run


def said(folder):
    splits = read_corpus(folder).splits
    return {split: sorted(clip.text for clip in clips) for split, clips in splits.items() if clips}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def append(path, **line):
    path.write_text(path.read_text() + json.dumps(line) + "\n")


def as_version_1(folder):
    (folder / MADE_FILE).unlink()
    info = json.loads((folder / "corpus.json").read_text()) | {"format_version": 1}
    del info["seed"]
    (folder / "corpus.json").write_text(json.dumps(info))


@pytest.mark.slow
def test_corrections_that_an_earlier_release_saved_outlive_prepare(data, tmp_path):
    given = data / "faults/prepare-wipes-corrections"
    root = shutil.copytree(given, tmp_path / "own", copy_function=shutil.copyfile)
    saved = (root / "lessons/train.jsonl").read_text()
    for options in ({}, {"shift": 0.05}, {"split": "train"}):
        preparing.prepare(
            "subtitles", root / "videos", output=root / "lessons", overwrite=True, **options
        )
        assert saved in (root / "lessons/train.jsonl").read_text()
        corpus = read_corpus(root / "lessons")
        assert sum(map(len, corpus.splits.values())) == 2
        assert corpus.info.sign_language == "ase" and "ask the signers" in corpus.info.terms


def test_edited_added_and_moved_lines_stay_while_the_rest_follows_the_source(prepare, folder):
    prepare("a", "b", "c", "d", split="train")
    edit(folder / "train.jsonl", '"text": "a"', '"text": "a mended"')
    append(folder / "train.jsonl", id="4", text="mine")
    first, moved, *rest = (folder / "train.jsonl").read_text().splitlines(keepends=True)
    (folder / "train.jsonl").write_text("".join([first, *rest]))
    (folder / "dev.jsonl").write_text(moved)
    for _ in range(2):
        assert prepare("a", "b", "c anew", "d", "e", split="train") == {
            "train": ["a mended", "c anew", "d", "e", "mine"],
            "dev": ["b"],
        }


def test_a_line_that_was_only_saved_in_another_style_is_still_ours(prepare, folder):
    prepare("a", split="train")
    line = json.loads((folder / "train.jsonl").read_text())
    restyled = json.dumps(line, sort_keys=True, separators=(",", ":"))
    (folder / "train.jsonl").write_bytes(f"\ufeff{restyled}\r\n".encode())
    assert prepare("b", split="train") == {"train": ["b"]}


def test_a_second_translation_of_a_span_stands_beside_the_first(folder):
    clip = Clip("a", folder / "a.mp4", 0, 1, "one")
    rewrite_corpus(folder, INFO, {"train": [clip]})
    append(folder / "train.jsonl", id="b", media="a.mp4", start=0, end=1, text="other")
    rewrite_corpus(folder, INFO, {"train": [clip]})
    assert said(folder) == {"train": ["one", "other"]}


def test_an_edit_follows_its_span_when_a_new_cue_shifts_the_ids(folder):
    def cues(*starts):
        clips = (
            Clip(f"v-{n}", folder / "v.mp4", s, s + 1, f"at {s}") for n, s in enumerate(starts)
        )
        rewrite_corpus(folder, INFO, {"train": list(clips)})

    cues(5, 9)
    edit(folder / "train.jsonl", "at 5", "mended")
    cues(1, 5, 9)
    assert said(folder) == {"train": ["at 1", "at 9", "mended"]}


def test_an_older_corpus_keeps_additions_and_asks_about_differences(prepare, folder):
    prepare("a", "b", split="train")
    as_version_1(folder)
    append(folder / "train.jsonl", id="x", text="mine")
    older = shutil.copytree(folder, folder.with_name("older"))
    assert prepare("a", "b", "c", split="train") == {"train": ["a", "b", "c", "mine"]}

    shutil.rmtree(folder)
    older.rename(folder)
    edit(folder / "train.jsonl", '"text": "a"', '"text": "a mended"')
    with pytest.raises(InputError, match=r"differ from the new ones: 1 .* --overwrite"):
        prepare("a", "b", split="train")
    assert said(folder) == {"train": ["a mended", "b", "mine"]}
    assert prepare("a", "b", split="train", overwrite=True) == {"train": ["a", "b", "mine"]}
    assert "a mended" in (folder / SET_ASIDE_FILE).read_text()


def test_a_line_with_a_typing_error_stops_the_run(prepare, folder):
    prepare("a", split="train")
    (folder / "dev.jsonl").write_text('{"id": "x", "text": "mine"')
    with pytest.raises(InputError, match=r"dev\.jsonl, line 1"):
        prepare("a")
    assert "mine" in (folder / "dev.jsonl").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("older", [False, True])
def test_splits_that_are_prepared_one_by_one_all_stay(prepare, folder, older):
    prepare("a", "b", name="first", split="train", sign_language="ase", terms="CC0")
    if older:
        as_version_1(folder)
    prepare("c", split="dev")
    assert prepare("d", split="test") == {"train": ["a", "b"], "dev": ["c"], "test": ["d"]}
    assert prepare("e", split="dev") == {"train": ["a", "b"], "dev": ["e"], "test": ["d"]}
    info = read_corpus(folder).info
    assert (info.name, info.sign_language, info.terms, info.seed) == ("first", "ase", "CC0", None)
    with pytest.raises(InputError, match="keeps lines in ase, and the new ones are in gsg"):
        prepare("f", split="test", sign_language="gsg")


def test_a_source_that_is_given_another_split_moves_there(prepare):
    assert len(prepare(*"abcde")) == 3
    assert prepare(*"abcde", split="train") == {"train": list("abcde")}
    assert prepare(*"abcde", split="dev") == {"dev": list("abcde")}


@pytest.mark.slow
@pytest.mark.parametrize("older", [False, True])
def test_the_seed_is_a_field_and_keeps_the_sides(prepare, folder, older):
    texts = [f"s{n}" for n in range(60)]
    before = prepare(*texts[:30], seed=7)
    if older:
        as_version_1(folder)
    else:
        edit(folder / "corpus.json", "drawn with seed", "reworded")
    assert read_corpus(folder).info.seed == 7
    after = prepare(*texts, seed=7)
    assert all(set(before[split]) < set(after[split]) for split in SPLITS)


def compose(folder, *values):
    paths = [folder / f"held-out/dev-{n}.npy" for n in range(len(values))]
    clips = [Clip(f"s{v}", path, text=str(v)) for v, path in zip(values, paths, strict=True)]
    arrays = {path: np.full(2, value) for value, path in zip(values, paths, strict=True)}
    rewrite_corpus(folder, INFO, {"dev": clips}, arrays=arrays)
    return {clip.text: np.load(clip.media)[0] for clip in read_corpus(folder).splits["dev"]}


def test_an_edited_line_keeps_the_array_that_it_shows(folder):
    compose(folder, 1, 2, 3)
    edit(folder / "dev.jsonl", '"text": "1"', '"text": "one"')
    assert compose(folder, 1, 2, 3) == {"one": 1, "2": 2, "3": 3}
    assert compose(folder, 8, 9) == {"one": 1, "8": 8, "9": 9}
    assert len(list((folder / "held-out").iterdir())) == 3


def test_a_run_that_is_cut_short_loses_no_line_and_can_be_repeated(folder, monkeypatch):
    compose(folder, 1, 2)
    append(folder / "train.jsonl", id="x", text="mine")
    with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):
        patched.setattr(rewriting, "save_array", lambda *_: 1 / 0)
        compose(folder, 3)
    assert said(folder) == {"train": ["mine"]}
    assert compose(folder, 3) == {"3": 3} and said(folder)["train"] == ["mine"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_no_sequence_of_runs_loses_a_line_that_was_typed(prepare, folder, seed):
    rng, typed = random.Random(seed), []
    for step in range(8):
        texts = rng.sample("abcdefgh", rng.randint(1, 6))
        split = rng.choice([None, *SPLITS])
        prepare(*texts, split=split, seed=rng.randrange(2), overwrite=rng.random() < 0.5)
        assert all(line in path.read_text().splitlines() for path, line in typed)
        path = folder / f"{rng.choice(SPLITS)}.jsonl"
        lines = path.read_text().splitlines()
        ours = [line for line in lines if "typed" not in line]
        base = json.loads(lines.pop(lines.index(ours[0]))) if ours else {"id": f"new{step}"}
        typed.append((path, json.dumps(base | {"text": f"typed {step}"})))
        path.write_text("\n".join([*lines, typed[-1][1]]))


def test_each_stored_version_opens_and_tells_our_lines_where_it_recorded_them(folder):
    first, second = (read_corpus(STORED / f"corpus-{version}") for version in (1, 2))
    assert (first.info.seed, [len(first.splits[split]) for split in SPLITS]) == (None, [12, 0, 0])
    assert (second.info.seed, [len(second.splits[split]) for split in SPLITS]) == (3, [4, 1, 1])
    shutil.copytree(STORED / "corpus-2", folder)
    rewrite_corpus(folder, INFO, {"train": [Clip("a", text="a")]})
    assert said(folder) == {"train": ["a"]}


def test_an_older_composed_line_is_not_left_in_train_when_its_sentence_is_held_out(folder):
    info, signs = CorpusInfo("own", composed=True), folder / "dictionary.safetensors"
    rewrite_corpus(folder, info, {"train": [Clip("a:text-order", text="a", dictionary=signs)]})
    as_version_1(folder)
    anew = {"dev": [Clip("a", folder / "held-out/a.npy", text="a")]}
    with pytest.raises(InputError, match="--overwrite"):
        rewrite_corpus(folder, info, anew)
    rewrite_corpus(folder, info, anew, overwrite=True)
    assert said(folder) == {"dev": ["a"]}


def test_a_recording_that_was_left_out_returns_to_its_side(prepare):
    texts = [f"s{n}" for n in range(40)]
    before = prepare(*texts)
    for _ in range(2):
        prepare(*texts[:5])
    assert prepare(*texts) == before


def test_a_rate_that_version_1_ignored_is_not_used_after_the_folder_is_rewritten(prepare, folder):
    prepare("a", split="train")
    append(folder / "train.jsonl", id="pose", media="a.pose", fps=25, text="b")
    append(folder / "train.jsonl", id="array", media="a.npy", fps=30, text="c")
    as_version_1(folder)
    for _ in range(2):
        assert [clip.fps for clip in read_corpus(folder).splits["train"]] == [None, None, 30]
        prepare("d", split="dev")
