"""The errors that calibcore raises on purpose."""

PARTS_KEPT = "The finished parts are kept; resume the run to go on."


class InputError(ValueError):
    """Something the user can put right. The message names the cause and the remedy.

    It names an option in brackets, as "(--feedback)", and a page puts the label of its control there. Where
    that is not enough, `on_page` is the whole message for a page.
    """

    def __init__(self, message: str, on_page: str | None = None) -> None:
        super().__init__(message)
        self.on_page = on_page or message

    @classmethod
    def of(cls, error: ValueError) -> "InputError":
        """From a validator's error, whose text is a clause."""
        return cls(f"{str(error)[0].upper()}{str(error)[1:]}.")


class UnmatchedError(InputError):
    """Most of the input would go unused. That is nearly always a mistake, but the user may confirm it."""


class RunError(RuntimeError):
    """A run stopped before its end. Its finished parts are kept, and it can be resumed."""
