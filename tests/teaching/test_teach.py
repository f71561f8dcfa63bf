import json
import re
import shutil

import numpy as np
import pytest

import signtext
from benchmarks.datasets import webcam
from signtext.bundle.skeletons import Skeleton
from signtext.core.clip import Source
from signtext.core.errors import InputError, SigntextError
from signtext.corpora.composing.dictionary_folder import signs_in
from signtext.teaching.teacher import Teacher
from signtext.translation.translator import Translator

NOBODY = np.full((30, 2, 21, 3), np.nan, np.float32)


def names_of(translator):
    return {gloss: [t.name for t in takes] for gloss, takes in Teacher(translator).signs().items()}


def test_signs_are_read_from_names_as_users_give_them(tmp_path, caplog):
    named = {
        "bank.mp4": "BANK",
        "Bank_2.MP4": "BANK",
        "BANK (2).MOV": "BANK",
        "bank_3 - Copy (2).mp4": "BANK",
        "hard copy.mp4": "HARD-COPY",
        "thank you_03.mp4": "THANK-YOU",
        "cafe\u0301.mp4": "CAFÉ",
        "வீடு_2.webm": "வீடு",
        "1.mp4": "1",
        "1_2.mp4": "1",
        "1.5.mp4": "1.5",
        "COVID_19.mp4": "COVID_19",
        "COVID_19_2.mp4": "COVID_19",
        "GRADE 2.mp4": "GRADE-2",
        "room_2/IMG_0001.mov": "ROOM_2",
        "room_2/take/1.png": "ROOM_2",
        "dog_2/1.png": "DOG",
    }
    others = [".DS_Store", "._bank.mp4", "notes.txt", "empty/a.txt", "out/model.json", "out/a.npy"]
    for name in [*named, *others]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = {path.relative_to(tmp_path).as_posix(): gloss for gloss, path in signs_in(tmp_path)}
    assert found == {name.removesuffix("/1.png"): gloss for name, gloss in named.items()}
    assert all(name in caplog.text for name in ("notes.txt", "empty", "COVID_19.mp4", "GRADE 2"))

    (deep := tmp_path / "animals" / "CAT").mkdir(parents=True)
    (deep / "a.mp4").touch()
    with pytest.raises(InputError, match="too deep"):
        signs_in(tmp_path)


def test_new_takes_are_read_alone_and_in_a_row_and_an_untaught_sign_is_a_gap(
    taught, takes, film, tmp_path
):
    assert taught.description.glosses == ("BIRD", "HAPPY", "HOUSE", "LOUD")
    [segment] = taught.translate(film(tmp_path / "a.npy", "HOUSE", 2))
    assert (segment.shown, segment.glosses[0].sure) == ("HOUSE", True)

    order = ["LOUD", "SUMMER", "HAPPY"]
    np.save(tmp_path / "row.npy", np.concatenate([takes[sign][2] for sign in order]))
    shown = " ".join(segment.shown for segment in taught.translate(tmp_path / "row.npy"))
    assert re.fullmatch(r"(\[unclear] )*LOUD( \[unclear])+ HAPPY( \[unclear])*", shown)

    np.save(tmp_path / "two.npy", np.concatenate([takes["LOUD"][2], takes["HAPPY"][2]]))
    first, second = taught.align(tmp_path / "two.npy", "loud happy").glosses
    assert first.end <= len(takes["LOUD"][2]) / 25 <= second.start and first.sure and second.sure
    assert not taught.align(tmp_path / "two.npy", "bird house").sure


def test_the_folder_stands_alone_and_says_what_it_holds(taught, film, tmp_path):
    moved = signtext.load(shutil.copytree(taught.folder, tmp_path / "moved"))
    best = moved.lookup(film(tmp_path / "a.npy", "BIRD", 1))[0]
    assert (best.gloss, best.example) == ("BIRD", "BIRD_2.npy")
    assert isinstance(moved.skeleton("bird", best.take), Skeleton)
    card = (moved.folder / "README.md").read_text()
    assert "people's recordings" in card and signtext.load("asl").description.terms in card

    next((moved.folder / "takes").iterdir()).write_bytes(b"cut")
    with pytest.raises(InputError, match="copy the model again"):
        signtext.load(moved.folder)


@pytest.mark.slow
def test_teaching_again_redoes_only_what_changed_and_loses_nothing(
    film, tmp_path, monkeypatch, caplog, run
):
    signs, model = tmp_path / "signs", tmp_path / "model"
    for sign in ("BIRD", "HAPPY", "HOUSE", "LOUD"):
        film(signs / f"{sign}.npy", sign)
    Teacher(signtext.teach(signs, model, "ins")).add("bird", [film(tmp_path / "b.npy", "BIRD", 2)])

    film(signs / "BIRD.npy", "BIRD", 1)
    (signs / "HAPPY.npy").rename(signs / "GLAD.npy")
    (signs / "HOUSE.npy").unlink()
    (signs / "LOUD.npy").write_bytes(b"broken")
    np.save(signs / "EMPTY.npy", NOBODY)
    film(signs / "BIRDIE.npy", "BIRD", 1)
    read, real = [], Translator.signing_in
    monkeypatch.setattr(Translator, "signing_in", lambda t, c: read.append(c.path) or real(t, c))
    assert run("teach", signs, "--output", model, "--sign-language", "ins")[0] == 1
    assert names_of(signtext.load(model)) == {
        "BIRD": ["b.npy", "BIRD.npy"],
        "BIRDIE": ["BIRDIE.npy"],
        "GLAD": ["GLAD.npy"],
        "HOUSE": ["HOUSE.npy"],
        "LOUD": ["LOUD.npy"],
    }
    for told in ("EMPTY.npy: left out", "LOUD.npy: ", "--prune", "apart: BIRD and BIRDIE\n"):
        assert told in caplog.text

    read.clear()
    assert "HOUSE" not in names_of(signtext.teach(signs, model, "ins", prune=True))
    assert sorted(path.stem for path in read) == ["EMPTY", "LOUD"]


@pytest.mark.parametrize(("step", "changed"), [("write_description", 0), ("erase_unlisted", 1)])
def test_a_stopped_change_holds_wholly_or_not_at_all(
    taught, film, tmp_path, monkeypatch, step, changed
):
    def stop(*_):
        raise KeyboardInterrupt

    model, clip = (
        shutil.copytree(taught.folder, tmp_path / "m"),
        film(tmp_path / "a.npy", "LOUD", 2),
    )
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(f"signtext.teaching.teacher.{step}", stop)
        Teacher(signtext.load(model)).add("loud", [clip], replace=True)
    after = signtext.load(model)
    assert names_of(after) == names_of(taught) | ({"LOUD": ["a.npy"]} if changed else {})
    (teacher := Teacher(after)).remove("bird")
    assert len([*(model / "takes").iterdir()]) == len(teacher.translator.description.takes_files)


def test_takes_follow_their_clips_when_the_folder_moves(taught, film, tmp_path):
    copy = shutil.copytree(taught.folder.parent, tmp_path / "copy")
    signs, model = (copy / "signs").rename(copy / "moved"), copy / "model"
    (signs / "BIRD_2.npy").replace(signs / "bird.npy")
    film(signs / "BIRD_2.npy", "BIRD", 2)
    (signs / "HOUSE_2.npy").unlink()
    again = signtext.teach(signs, model, "ins", terms="Ours")
    names = names_of(again)
    assert (sorted(names["BIRD"]), names["HOUSE"]) == (["BIRD_2.npy", "bird.npy"], ["house.npy"])
    assert again.lookup(signs / "bird.npy")[0].example == str(signs / "bird.npy")
    assert "Ours" in again.description.terms and "Ours" in (model / "README.md").read_text()

    other = film(tmp_path / "other" / "house.npy", "HOUSE", 0).parent
    shutil.rmtree(signs)
    assert names_of(signtext.teach(other, model, "ins", prune=True)).keys() == names.keys()


def test_names_that_may_be_several_signs_are_noted_and_a_gap_is_no_name(tmp_path, caplog):
    for name in ("number_1", "number_2", "number_3", "number_4", "Maße", "masse", "[unclear]"):
        (tmp_path / f"{name}.mp4").touch()
    with pytest.raises(InputError, match="needs a name"):
        signtext.teach(tmp_path, tmp_path / "model", "gsg")
    assert "(NUMBER)" in caplog.text and "masse/maße" in caplog.text


def test_training_does_not_erase_taught_signs(taught):
    from signtext.training.lessons import refuse_to_erase_takes

    refuse_to_erase_takes(taught.folder, taught.model)
    with pytest.raises(InputError, match="training would erase"):
        refuse_to_erase_takes(taught.folder, None)


def test_a_folder_that_is_not_this_model_is_left_alone(taught, film, tmp_path):
    signs = film(tmp_path / "signs" / "A.npy", "BIRD").parent
    before = (taught.folder / "model.json").read_bytes()
    for output, language, options, cause in [
        (signs, "ins", {}, "neither an empty folder"),
        (signtext.load("asl").folder, "ase", {}, "not made by teaching"),
        (taught.folder, "bfi", {}, "in ins, not bfi"),
        (taught.folder, "ins", {"keep_signs": True}, "without --keep-signs"),
        (taught.folder, "ins", {"base": "dgs-weather"}, "another encoder"),
        (tmp_path / "new", "ins", {"keep_signs": True}, "in ase, not ins"),
        (tmp_path / "new", "gsg", {"base": "dgs-weather"}, "cannot compare signs"),
    ]:
        with pytest.raises(SigntextError, match=cause):
            signtext.teach(signs, output, language, **options)
    assert (taught.folder / "model.json").read_bytes() == before
    assert [path.name for path in tmp_path.rglob("*")] == ["signs", "A.npy"]


def test_a_change_holds_at_once_and_a_removed_take_is_erased(film, tmp_path):
    teacher, clip = Teacher.start(tmp_path / "model", "ins"), film(tmp_path / "a.npy", "HOUSE")
    empty = teacher.translator
    np.save(tmp_path / "nobody.npy", NOBODY)
    with pytest.raises(InputError, match="nobody signs"):
        teacher.add("../x", [clip, tmp_path / "nobody.npy"])
    assert not teacher.signs()

    elsewhere = Teacher(signtext.load(empty.folder))
    rows = empty.signing_in(film(tmp_path / "b.npy", "HOUSE", 1))
    first, second = teacher.add("<b> house", [clip, rows], names=["one", "two"])
    assert [segment.shown for segment in teacher.translator.translate(clip)] == ["<B>-HOUSE"]
    assert empty.translate(clip) == empty.lookup(clip) == []

    elsewhere.remove("<b> house", first.id)
    assert elsewhere.signs() == {"<B>-HOUSE": [second]}
    [file] = (empty.folder / "takes").iterdir()
    assert first.id.encode() not in file.read_bytes()
    teacher.remove("<b> house")
    assert not [*(empty.folder / "takes").iterdir()]
    assert json.loads((empty.folder / "model.json").read_text())["glosses"] == []


@pytest.mark.slow
def test_asl_keeps_its_signs_and_text_beside_a_taught_one(film, tmp_path, request):
    example, asl = request.config.rootpath / "examples/synthetic-sentence.pose", signtext.load()
    teacher = Teacher.start(tmp_path / "model", "ASL", keep_signs=True)
    teacher.add("zoë", [film(tmp_path / f"{take}.npy", "HOUSE", take) for take in (0, 1)])
    mine = signtext.load(tmp_path / "model")
    assert mine.description.glosses == (*asl.description.glosses, "ZOË")
    assert [s.shown for s in mine.translate(example)] == [s.shown for s in asl.translate(example)]
    assert [s.shown for s in mine.translate(film(tmp_path / "new.npy", "HOUSE", 2))] == ["Zoë."]


@pytest.mark.slow
def test_asl_is_not_sure_of_its_own_sign_where_a_taught_one_fits_too(data, tmp_path):
    """AIRPLANE has the handshape of I-LOVE-YOU, and asl alone takes one learner's for it."""
    clips = {
        each.id: Source(each.write(tmp_path / f"{each.id}.npy"), fps=each.fps)
        for each in webcam(data / "webcam", "dev")
    }

    def sure_of(model):
        segments = model.translate(clips["28"].path, fps=clips["28"].fps)
        return {gloss.gloss for segment in segments for gloss in segment.glosses if gloss.sure}

    teacher = Teacher.start(tmp_path / "model", "ase", keep_signs=True)
    assert sure_of(teacher.translator) == {"AIRPLANE"}
    teacher.add("I love you", [clips[take] for take in ("47", "48", "49")])
    assert sure_of(teacher.translator) <= {"I-LOVE-YOU"}


def test_the_notice_names_the_language_as_its_signers_do(tmp_path):
    notice = Teacher.start(tmp_path / "ours", "bfi").translator.description.notice
    assert notice.startswith("Model ours, BSL (bfi) to glosses: ")
