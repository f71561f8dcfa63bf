"""The kinds of corpus. A new one is one module that defines `READER`, and one line here."""

KINDS = {
    "phoenix14t": "signtext.corpora.readers.phoenix14t",
    "how2sign": "signtext.corpora.readers.how2sign",
    "signjoey": "signtext.corpora.readers.signjoey",
    "tarres": "signtext.corpora.readers.tarres",
    "subtitles": "signtext.corpora.readers.subtitles",
    "elan": "signtext.corpora.readers.elan",
    "table": "signtext.corpora.readers.table",
}
