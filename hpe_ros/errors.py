"""The error that users see."""


class HpeError(Exception):
    """Bad input or a missing resource. The message names the cause, so no traceback is shown."""
