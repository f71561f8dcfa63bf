"""Other wordings of a sentence: from synonyms, a local model or an API."""
