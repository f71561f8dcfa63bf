def translate() -> None:
    raise NotImplementedError
