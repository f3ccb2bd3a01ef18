"""Users' text on a page. Most Streamlit labels render Markdown, and fetch the images it names."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from calibcore.errors import InputError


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
        st.error(plain(error), icon=":material/error:")
