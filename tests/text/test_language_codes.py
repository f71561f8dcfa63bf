from signtext.text.languages import signed_code, written_code


def test_names_and_abbreviations_become_codes_and_codes_stay():
    signed = ["asl", "DGS", "British Sign Language", "ase", "KVK", "und"]
    assert list(map(signed_code, signed)) == ["ase", "gsg", "bfi", "ase", "kvk", "und"]
    written = ["English", "ENG", "ger", "de", "yue"]
    assert list(map(written_code, written)) == ["en", "en", "de", "de", "yue"]
