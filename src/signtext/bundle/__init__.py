"""The model folder: finding, loading and saving it; and the built-in models."""
