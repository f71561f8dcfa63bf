"""Searching for text and spotting signs, in numpy, on any engine."""
