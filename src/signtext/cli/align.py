def align() -> None:
    """Being written."""
