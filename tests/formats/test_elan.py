import pympi
import pytest

from signtext.core.errors import InputError
from signtext.formats.elan import Annotation, read_elan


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
