"""The root of every exception that is meant for users."""


class Error(Exception):
    """Something that a user can put right. `str` gives the whole message, ready to print."""


class InputError(Error):
    """A file, name or argument that cannot be used."""

    def __init__(self, message: str, where: str = "rvemu") -> None:
        super().__init__(f"{where}: error: {message}")
        self.message, self.where = message, where

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return InputError, (self.message, self.where)
