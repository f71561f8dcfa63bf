"""Translate sign language video into written language."""
