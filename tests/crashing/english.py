"""Imported before forking, so that each fork need not read English's lemmas again."""

import simplemma

simplemma.lemmatize("words", "en")
