"""Front ends, which turn media into rows that a model reads, and their store."""
