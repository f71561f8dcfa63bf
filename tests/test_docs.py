import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SENTENCES = {"69527": "We.", "69529": "It is wet.", "69532": "When?", "69546": "Yes."}


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    parts = [part for block in blocks for part in re.split(r"\n|&&", block)]
    return [shlex.split(part)[1:] for part in parts if re.match(r"\s*(\S+/)?signtext ", part)]


def test_the_readme_shows_what_its_first_command_prints(cli):
    result = cli(*commands("README.md")[0], cwd=ROOT)
    assert result.stdout == "I love my family.\n"
    assert f"```\n{result.stderr}{result.stdout}```" in (ROOT / "README.md").read_text("utf-8")


def test_the_tutorial_goes_from_subtitled_videos_to_a_translation(cli, data, tmp_path):
    videos = tmp_path / "videos"
    videos.mkdir()
    days = ["monday", "tuesday", "friday", "sunday"]
    for day, (clip, text) in zip(days, SENTENCES.items(), strict=True):
        shutil.copy(data / "wlasl" / "videos" / f"{clip}.mp4", videos / f"{day}.mp4")
        (videos / f"{day}.srt").write_text(f"1\n00:00:00,000 --> 00:00:01,900\n{text}\n")
    brief = ["--set", "training.steps=200", "--set", "training.warmup=5"]
    steps = commands("docs/own-data.md")
    assert [step[0] for step in steps] == ["prepare", "check", "train", "evaluate", "translate"]
    for step in steps:
        cli(*step, *brief * (step[0] == "train"), cwd=tmp_path)
    assert (tmp_path / "corpus" / "preview.html").is_file() and (tmp_path / "report.html").is_file()
    learnt = cli("evaluate", "model", "corpus", "--split", "train", "--json", cwd=tmp_path)
    assert '"chrf": 100.0' in learnt.stdout
    guess, shown = (cli(*step, cwd=tmp_path).stdout for step in (steps[-1], steps[-1][:-1]))
    assert guess.strip() in SENTENCES.values() and shown == "[unclear]\n"


@pytest.mark.parametrize("page", ["README.md", *sorted(map(str, ROOT.glob("docs/*.md")))])
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", (ROOT / page).read_text("utf-8")):
        assert ((ROOT / page).parent / target).exists(), target
