"""Subwords, truecasing and the lexicon."""
