"""Any text as LaTeX that pdflatex can set, and how wide it is there."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

from anyascii import anyascii

from calibcore.charts.labels import WARNING_MARK

# Upper bounds in points, for Computer Modern and Latin Modern at 8 pt, with the usual kerning.
_WIDTHS = {
    character: width
    for characters, width in {
        "!',.:;[]il|": 2.4,
        " -fj": 2.85,
        "I()rts": 3.4,
        "cez": 3.8,
        '"`?$*/\\{}0123456789ag': 4.26,
        "J^~koqvxy": 4.5,
        "Sdhnu": 4.75,
        "bp": 5.0,
        "ZLFEP": 5.8,
        "BCTwRAHNUVXY_": 6.4,
        "D&+<=>@KOQG": 6.7,
        "#%m": 7.1,
        "M": 7.8,
        "W": 8.75,
    }.items()
    for character in characters
}
_BOLD = 1.2
_BOLD_DIGITS = 1.16
_ACCENT = 2.0  # some stand beside their letter, or are wider than it
_LONGEST_WORD = 20

_ASCII = {mark: f"\\{mark}" for mark in "&%$#_{}"} | {
    "[": "{[}",  # after \\ these three would be read as its arguments
    "]": "{]}",
    "*": "{*}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\UseTextSymbol{T1}{\textquotedbl}",
}
_GREEK = {
    "SMALL": "alpha beta gamma delta epsilon zeta eta theta iota kappa mu nu xi pi rho sigma tau upsilon phi "
    "chi psi omega",
    "CAPITAL": "Gamma Delta Theta Xi Pi Sigma Upsilon Phi Psi Omega",  # the others look Latin
}
_MATH = {
    unicodedata.lookup(f"GREEK {case} LETTER {name}"): name
    for case, names in _GREEK.items()
    for name in names.split()
} | {
    "λ": "lambda", "Λ": "Lambda", "µ": "mu", "ς": "varsigma", "×": "times", "±": "pm", "≤": "leq",
    "≥": "geq", "≠": "neq", "≈": "approx", "↑": "uparrow", "↓": "downarrow", "∈": "in",
}  # fmt: skip
_LETTERS = {"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L"}
_ACCENTS = {
    "\u0300": "\\`", "\u0301": "\\'", "\u0302": "\\^", "\u0303": "\\~", "\u0304": "\\=", "\u0306": "\\u",
    "\u0307": "\\.", "\u0308": '\\"', "\u030a": "\\r", "\u030b": "\\H", "\u030c": "\\v", "\u0323": "\\d",
    "\u0327": "\\c", "\u0328": r"\UseTextAccent{T1}{\k}",
}  # fmt: skip


class _Glyph(NamedTuple):
    code: str
    width: float


_GLYPHS = (
    {mark: _Glyph(_ASCII.get(mark, mark), width) for mark, width in _WIDTHS.items()}
    | {mark: _Glyph(f"$\\{name}$", 7.2) for mark, name in _MATH.items()}
    | {letter: _Glyph(f"\\{name}{{}}", 8.7) for letter, name in _LETTERS.items()}
    | {
        "²": _Glyph("$^2$", 4.3),
        "³": _Glyph("$^3$", 4.3),
        "·": _Glyph(r"$\cdot$", 2.4),
        "−": _Glyph("$-$", 6.7),
        "–": _Glyph("--", 4.3),
        "—": _Glyph("---", 8.5),
        "…": _Glyph(r"\dots{}", 11.4),
        "“": _Glyph("``", 5.0),
        "”": _Glyph("''", 5.0),
        "†": _Glyph(r"$^\dagger$", 4.7),
        "‡": _Glyph(r"$^\ddagger$", 4.7),
        "∞": _Glyph(r"$\infty$", 8.5),
        "→": _Glyph(r"$\rightarrow$", 8.5),
        WARNING_MARK: _Glyph("(!)", 9.2),
    }
)


@cache
def _glyph(character: str) -> _Glyph:
    """A script that pdflatex has no font for is spelt in Latin letters, and anything else by its number."""
    if character in _GLYPHS:
        return _GLYPHS[character]
    if character.isspace() or unicodedata.category(character) == "Cc":
        return _GLYPHS[" "]
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and len(accents) == 1 and accents[0] in _ACCENTS and letter.isalpha():
        return _Glyph(f"{_ACCENTS[accents[0]]}{{{letter}}}", _WIDTHS[letter] + _ACCENT)
    if letter in _MATH and letter.isalpha():
        return _GLYPHS[letter]
    spelt = anyascii(character)
    if not spelt and unicodedata.category(character) not in ("Mn", "Cf"):
        spelt = f"(U+{ord(character):04X})"
    return _Glyph("".join(_glyph(one).code for one in spelt), sum(_glyph(one).width for one in spelt))


def _composed(text: object) -> str:
    return unicodedata.normalize("NFC", str(text))


def escaped(text: object) -> str:
    """The text as it reads, in ASCII, with nothing in it taken for a command."""
    without_ligatures = re.split(r"(?<=[-–—])(?=[-–—])|(?<=,)(?=,)", _composed(text))
    return "{}".join("".join(_glyph(one).code for one in piece) for piece in without_ligatures)


def prose(text: str) -> str:
    """Escaped for a paragraph, in which a word that is too long for a line may break."""
    words = []
    for word in _composed(text).split():
        can_break = width_of(word) > _LONGEST_WORD * _WIDTHS["n"]
        words.append(r"\allowbreak{}".join(map(escaped, wrapped(word, 40))) if can_break else escaped(word))
    return " ".join(words)


def width_of(text: str, bold: bool = False) -> float:
    """No less than its width in a table, in points."""
    regular = sum(_glyph(one).width for one in _composed(text))
    if not bold:
        return regular
    return regular * (_BOLD_DIGITS if re.fullmatch(r"[−\d.,]*", text) else _BOLD)


def wrapped(text: str, width: float, bold: bool = False) -> list[str]:
    """Its lines within `width` points. A word breaks only if it is wider than a line."""
    lines = [""]
    for word in _composed(text).split():
        longer = f"{lines[-1]} {word}".lstrip()
        if width_of(longer, bold) <= width:
            lines[-1] = longer
            continue
        if lines[-1]:
            lines.append("")
        for character in word:
            if lines[-1] and width_of(lines[-1] + character, bold) > width:
                lines.append("")
            lines[-1] += character
    return lines
