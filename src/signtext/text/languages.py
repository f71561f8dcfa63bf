"""Language tags, as corpora and users write them."""

import re


def language_code(tag: str) -> str:
    """The language alone: "en" for "en-US" or "EN_gb"."""
    return re.split("[-_]", tag.lower())[0]
