"""Manifests, one reader a corpus, checking and composing."""
