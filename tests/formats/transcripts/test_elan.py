import pympi
import pytest

from signtext.core.errors import InputError
from signtext.formats.transcripts import read_timings
from signtext.formats.transcripts.elan import Annotation, read_elan


@pytest.mark.slow
def test_real_files_read_as_a_peer_reads_them(data):
    paths = sorted((data / "formats/elan").glob("*.eaf"))
    assert len(paths) == 4
    for path in paths:
        peer = pympi.Eaf(path)
        assert {tier.name: tier.annotations for tier in read_elan(path).tiers} == {
            name: sorted(
                Annotation(start / 1000, end / 1000, " ".join(value.split()))
                for start, end, value, *_ in peer.get_annotation_data_for_tier(name)
                if value.strip()
            )
            for name in peer.tiers
        }


def test_untimed_slots_and_chains_of_references_get_times(tmp_path):
    def annotation(kind, attributes, value):
        return (
            f"<ANNOTATION><{kind}_ANNOTATION ANNOTATION_ID='{value}' {attributes}>"
            f"<ANNOTATION_VALUE>{value}</ANNOTATION_VALUE></{kind}_ANNOTATION></ANNOTATION>"
        )

    (tmp_path / "a.eaf").write_text(
        f"""<ANNOTATION_DOCUMENT><TIME_ORDER><TIME_SLOT TIME_SLOT_ID="1" TIME_VALUE="1000"/>
        <TIME_SLOT TIME_SLOT_ID="2"/><TIME_SLOT TIME_SLOT_ID="3" TIME_VALUE="5000"/></TIME_ORDER>
        <TIER TIER_ID="leaf">{annotation("REF", "ANNOTATION_REF='C'", "D")}</TIER>
        <TIER TIER_ID="parts">{annotation("REF", "ANNOTATION_REF='A'", "B")}
          {annotation("REF", "ANNOTATION_REF='A'", "C")}</TIER>
        <TIER TIER_ID="timed">
          {annotation("ALIGNABLE", "TIME_SLOT_REF1='1' TIME_SLOT_REF2='2'", "A")}</TIER>
        </ANNOTATION_DOCUMENT>"""
    )
    assert [tier.annotations for tier in read_elan(tmp_path / "a.eaf").tiers] == [
        [Annotation(2, 3, "D")],
        [Annotation(1, 2, "B"), Annotation(2, 3, "C")],
        [Annotation(1, 3, "A")],
    ]


@pytest.mark.parametrize("text", ["", "<html/>", "<ANNOTATION_DOCUMENT><TIER"])
def test_other_files_are_refused(tmp_path, text):
    (tmp_path / "a.eaf").write_text(text)
    with pytest.raises(InputError, match="not an ELAN file"):
        read_elan(tmp_path / "a.eaf")


def test_each_tier_is_subdivided_on_its_own_and_in_its_stated_order(data, caplog):
    path = data / "faults/elan-subdivision/thirds.eaf"
    tiers = {tier.name: tier.annotations for tier in read_elan(path).tiers}
    assert tiers["G"] == [Annotation(0, 1, "A"), Annotation(1, 2, "B"), Annotation(2, 3, "C")]
    assert tiers["R"] == [Annotation(0, 1.5, "FIRST"), Annotation(1.5, 3, "SECOND")]
    assert read_timings(path) == [(0, 3)] and "3 ('G', 'blink', 'R')" in caplog.text


def document(path, slots, *tiers):
    """A tier is its attributes, then each annotation as value, first slot, last slot."""
    text = "".join(
        f"<TIME_SLOT TIME_SLOT_ID='{at}' TIME_VALUE='{ms}'/>" for at, ms in enumerate(slots)
    )
    for attributes, *annotations in tiers:
        text += f"<TIER {attributes}>"
        for value, first, last in annotations:
            text += (
                f"<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID='{value}' "
                f"TIME_SLOT_REF1='{first}' TIME_SLOT_REF2='{last}'><ANNOTATION_VALUE>{value}"
                "</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>"
            )
        text += "</TIER>"
    path.write_text(f"<ANNOTATION_DOCUMENT>{text}</ANNOTATION_DOCUMENT>", "utf-8")
    return read_elan(path)


def test_a_subdivision_of_a_subdivision_lies_inside_its_parent(tmp_path):
    parts, words, _ = document(
        tmp_path / "a.eaf",
        [0, "", "", 4000],
        ("TIER_ID='parts' PARENT_REF='words'", ("a", 0, 1), ("b", 1, 2), ("c", 2, 3)),
        ("TIER_ID='words' PARENT_REF='all'", ("B", 2, 3), ("A", 0, 2)),
        ("TIER_ID='all'", ("S", 0, 3)),
    ).tiers
    assert [each.end for each in words.annotations] == [2, 4]
    assert [each.end for each in parts.annotations] == [1, 2, 4]


def test_times_and_text_are_read_as_other_programs_write_them(tmp_path):
    tier = ("TIER_ID='U\u0308b'", ("cafe\u0301\u00a0au", 0, 1))
    [read] = document(tmp_path / "a.eaf", ["1000.0", " 2.5e3"], tier).tiers
    assert (read.name, read.annotations) == ("Üb", [Annotation(1, 2.5, "café au")])
    for time in ("nan", "soon", "1e400"):
        with pytest.raises(InputError, match=f"'{time}' is not a time in milliseconds"):
            document(tmp_path / "a.eaf", [0, time], tier)
