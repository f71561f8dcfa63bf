import itertools

import pytest

from signtext.core.errors import InputError
from signtext.system.replacing import Origin, check_output, check_page, write_page

MARK = "<title>Ours</title>"
PAGE = f"<!doctype html>\n{MARK}\n<p>BLEU 27 \n"


@pytest.mark.parametrize(
    ("origin", "named", "overwrite"),
    list(itertools.product(Origin, (True, False), (True, False, None))),
)
def test_a_users_work_goes_only_by_its_name_and_with_overwrite(tmp_path, origin, named, overwrite):
    path = tmp_path / "new/a.srt"
    check_output(path, named=named, overwrite=overwrite, origin=origin)
    path.parent.mkdir()
    path.write_text("work")
    if (named and overwrite) or (origin is Origin.OURS and overwrite is not False):
        check_output(path, named=named, overwrite=overwrite, origin=origin)
        return
    with pytest.raises(InputError, match="kept") as refusal:
        check_output(path, named=named, overwrite=overwrite, origin=origin)
    assert ("--overwrite replaces it" in str(refusal.value)) == (origin is Origin.OURS)


def test_a_page_of_ours_is_renewed_and_leaves_no_other_file(tmp_path):
    path = tmp_path / "report.html"
    path.write_text(PAGE)
    for score in ("28", "29"):
        write_page(path, PAGE.replace("27", score), MARK, named=True, overwrite=False)
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert "BLEU 29" in path.read_text() and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("edit", ["{}<p>My notes", "<p>My notes{}", "<p>My notes", ""])
def test_notes_in_or_in_place_of_a_page_are_kept(tmp_path, edit):
    path = tmp_path / "notes.html"
    write_page(path, PAGE, MARK, named=True)
    path.write_text(notes := edit.format(path.read_text()))
    with pytest.raises(InputError, match="--overwrite"):
        write_page(path, PAGE, MARK, named=True, overwrite=False)
    assert path.read_text() == notes
    check_page(path, MARK, named=True, overwrite=True)
