"""Users' text on a page. Most Streamlit labels render Markdown, and fetch the images it names."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from calibcore.errors import InputError
from calibcore.experiment.settings import GridSettings

# The control that stands for each option of the command line that a message may name.
CONTROLS = {
    "--items": "Items file",
    "--test": "Test file",
    "--tracks": "Tracks file",
    "--sheet": "Ratings sheet or file",
    "--items-sheet": "Items sheet or file",
    "--user-column": "User column",
    "--item-column": "Item column",
    "--rating-column": "Rating column",
    "--time-column": "Time column",
    "--feedback": "Feedback",
    "--item-key-column": "Item id column",
    "--title-column": "Title column",
    "--class-column": "Class to calibrate on",
    "--class-weight-column": "Class weight column",
    "--separator": "Between classes",
    "--item-separator": "Between items",
    "--where": "Keep only rows where",
    "--decimal": "Decimal mark",
    "--date-order": "Date order",
    "--allow-unmatched": "Import although few ids match",
    "--order": "Its numbers are",
    "--hand-out": "Trained on the hand-out",
    "--header": "Header row",
    "--method": "Method",
    **{f"--{name.replace('_', '-')}": setting.label for name, setting in GridSettings.declared().items()},
}


def with_controls(message: str) -> str:
    """A message or note, with the labels of controls in place of options."""
    return re.sub(
        r"\((--[a-z-]+)[^()]*\)",
        lambda named: f"(see “{CONTROLS[named[1]]}”)" if named[1] in CONTROLS else named[0],
        message,
    )


def plain(text: object) -> str:
    """Markdown that shows `text` as it is."""
    # Links, emoji codes and arrows are matched after escapes are read; a word joiner breaks them up.
    unlinked = re.sub(r"(?<=[:@])(?=\S)|(?<=www)(?=\.)|(?<=[-<>])(?=[->=])", "\u2060", str(text))
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", unlinked)


@contextmanager
def showing_mistakes() -> Iterator[None]:
    """Show a user's mistake in place of the rest of the block."""
    try:
        yield
    except (InputError, OSError) as error:
        st.error(plain(with_controls(getattr(error, "on_page", str(error)))), icon=":material/error:")
