"""The sentences in what a language model wrote, without its list marks and quotes."""

import re

# Models echo the prefix, or rephrase it too: "Re-write:".
_ECHO = re.compile(r"(?i)^(?:re|para)[\w-]* ?:\s+")
_LIST_MARK = re.compile(r"^(?:\d{1,2}[.)]|[-*•])\s+")
_QUOTED = re.compile(r'^["“]([^"“”]*)["”]$')


def sentences_in(reply: str, original: str) -> list[str]:
    found = []
    for line in reply.splitlines():
        line = line.strip()
        # A mark that the original has too is part of the text.
        for mark, kept in ((_LIST_MARK, ""), (_ECHO, ""), (_QUOTED, r"\1")):
            if not mark.match(original):
                line = mark.sub(kept, line)
        heading = line.endswith(":") and not original.rstrip().endswith(":")
        if re.search(r"\w", line) and not heading and not line.startswith("```"):
            found.append(line.encode(errors="replace").decode())
    return found
