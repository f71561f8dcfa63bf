"""Many inputs at once: finding them, translating them and writing their outputs."""
