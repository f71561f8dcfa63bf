"""The model folder, and the path from an input to timed text."""
