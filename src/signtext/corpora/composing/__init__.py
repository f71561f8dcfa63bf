"""A corpus of sentences, composed from a dictionary of isolated signs."""
