"""Scoring protocols and significance."""
