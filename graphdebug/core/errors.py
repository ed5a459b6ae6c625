"""Errors that are the user's to mend."""


class UsageError(Exception):
    """A bad target, answer, edit or database. Nothing was stored.

    The message is one line that names the cause and the way out. `traceback` holds the frames
    of the user's own code, where that is what raised.
    """

    def __init__(self, message: str, traceback: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.traceback = traceback
