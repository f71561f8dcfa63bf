"""The kinds of corpus. A new one is one module, and one line here or an entry point."""

from signtext.runtime.parts import Parts

KINDS = Parts(
    "kind of corpus",
    "signtext.corpora",
    {
        "phoenix14t": "signtext.corpora.readers.phoenix14t:READER",
        "how2sign": "signtext.corpora.readers.how2sign:READER",
        "signjoey": "signtext.corpora.readers.signjoey:READER",
        "tarres": "signtext.corpora.readers.tarres:READER",
        "subtitles": "signtext.corpora.readers.subtitles:READER",
        "elan": "signtext.corpora.readers.elan:READER",
        "table": "signtext.corpora.readers.table:READER",
    },
)
