"""The error that users see."""


class HpeError(Exception):
    """Bad input or a missing resource. The message names the cause, so no traceback is shown."""


class Caution(str):
    """A line for the user that a log should show as a warning."""
