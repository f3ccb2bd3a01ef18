"""Compiling LaTeX, and reading the PDFs that come of it."""

import os
import re
import shutil
import subprocess
from typing import NamedTuple

import pytest

from calibcore.reports.latex import PREAMBLE


def _output(program, *words, folder=None):
    if not shutil.which(program):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not on PATH")
    done = subprocess.run(
        [program, *map(str, words)], cwd=folder, capture_output=True, stdin=subprocess.DEVNULL
    )
    printed = done.stdout.decode(errors="replace")
    assert done.returncode == 0, printed[-3000:] + done.stderr.decode(errors="replace")
    return printed


def overfull_boxes(path, passes=1):
    """Compile a document in its folder. Returns what its log says is too wide, too tall or not drawn."""
    for _ in range(passes):
        _output("pdflatex", "-halt-on-error", "-no-shell-escape", path.name, folder=path.parent)
    log = path.with_suffix(".log").read_text(errors="replace")
    return re.findall(r"Overfull \\[hv]box.*|Float too large.*|Missing character.*", log)


def bibtex(path):
    """Make the bibliography of a document that has been compiled once."""
    assert "Warning" not in _output("bibtex", path.stem, folder=path.parent)


def article(body, folder, options="", preamble=PREAMBLE):
    """Write a plain article around `body`, and return its path."""
    path = folder / "paper.tex"
    path.write_text(
        f"\\documentclass[{options}]{{article}}\n{preamble}\\begin{{document}}\n{body}\n\\end{{document}}\n",
        "utf-8",
    )
    return path


def text_of(pdf):
    """A PDF's text, laid out as on its pages, with a form feed after each."""
    return _output("pdftotext", "-layout", pdf, "-")


class Page(NamedTuple):
    """Lengths are in points."""

    width: float
    font_sizes: set[float]
    words: list[tuple[str, float, float, float, float]]  # each with its left, top, right and bottom


def page_of(pdf):
    """What Poppler finds on a PDF of one page."""
    boxes = _output("pdftotext", "-bbox", pdf, "-")
    found = re.findall(r'<word xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)</word>', boxes)
    fonts = _output("pdftohtml", "-xml", "-stdout", "-i", "-zoom", "3", pdf)
    return Page(
        float(re.search(r'<page width="(.*?)"', boxes)[1]),
        {int(size) / 3 for size in re.findall(r'<fontspec id="\d+" size="(\d+)"', fonts)},
        [(word, *map(float, box)) for *box, word in found],
    )
