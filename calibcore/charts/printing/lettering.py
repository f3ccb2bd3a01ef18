"""The text of a printed figure. Lengths are in points, which are a PDF's pixels."""

FONT = "Liberation Sans, Arial, Helvetica, sans-serif"  # the first comes with the renderer
FONT_SIZE = 8
INK = "#111111"
# Helvetica's widths, as shares of the font's size. Other letters are taken to be as wide as a capital.
_SHARES = {
    **dict.fromkeys("abcdeghknopqsuvxyzλχ=0123456789", 0.56),
    **dict.fromkeys(" .,:·ijlftrI()-", 0.31),
    **dict.fromkeys("mwMW%@", 0.9),
}


def text_width(text: str) -> float:
    """About its width in a figure."""
    return FONT_SIZE * sum(_SHARES.get(letter, 0.72) for letter in text)
