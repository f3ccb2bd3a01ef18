"""The errors that calibcore raises on purpose."""

PARTS_KEPT = "The finished parts are kept; resume the run to go on."


class InputError(ValueError):
    """Something the user can put right. The message names the cause and the remedy."""


class RunError(RuntimeError):
    """A run stopped before its end. Its finished parts are kept, and it can be resumed."""
