"""The errors that calibcore raises on purpose."""


class InputError(ValueError):
    """Something the user can put right. The message names the cause and the remedy."""


class RunError(RuntimeError):
    """A run stopped before its end. Its finished parts are kept, and it can be resumed."""
