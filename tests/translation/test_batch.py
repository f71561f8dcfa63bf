from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from signtext.translation.batch import find_inputs, output_names


def test_frames_and_openpose_are_one_input_and_other_folders_many(tmp_path):
    frames = [f"frames/{number}.png" for number in range(9)]
    others = ["10.mp4", "2.MOV", "2.jpg", "2.srt", "._2.MOV", "more/a.pose", "notes/a.txt"]
    for name in [*frames, *others, "frames/source.mp4", "pose/a_01_keypoints.json"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = find_inputs([tmp_path, tmp_path / "more/../10.mp4", tmp_path / "gone"])
    names = ["2.MOV", "10.mp4", "frames", "more/a.pose", "pose", "gone"]
    assert found == [tmp_path / name for name in names]


def test_namesakes_keep_what_tells_them_apart():
    names = output_names([Path(name) for name in ("x/a.mp4", "y/a.mp4", "x/b.1.mov")], "srt")
    assert names == [Path("x/a.mp4.srt"), Path("y/a.mp4.srt"), Path("b.1.srt")]


@given(st.sets(st.from_regex(r"([xX]/)?[aA](\.mp4|\.mov){1,2}", fullmatch=True), min_size=1))
def test_no_two_inputs_share_an_output_in_any_letter_case(names):
    outputs = output_names([Path(name) for name in sorted(names)], "srt")
    assert len({str(output).casefold() for output in outputs}) == len(names)
