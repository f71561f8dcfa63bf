"""Landmarks that other tools saved, mapped to one skeleton."""
