"""Every command and snippet of the docs, in reading order. Each falls to exactly one of six tests."""

import re
from pathlib import Path
from typing import NamedTuple

from tests.browser.driving import ROOT

README = ROOT / "README.md"
INSTALLING = ROOT / "docs/installing.md"
_LINKED = [ROOT / link for link in re.findall(r"\]\(([^)]+\.md)\)", README.read_text("utf-8"))]
PAGES = list(dict.fromkeys([README, *_LINKED, *sorted(ROOT.glob("docs/*.md"))]))
_BLOCK_OR_INLINE = r"```(\w*)\n(.*?)```|`((?:calibcore|pip|python|pytest|streamlit)\s[^`]+)`"


class Snippet(NamedTuple):
    page: Path
    language: str  # or "inline", for a command within a sentence
    code: str

    @property
    def test(self):
        if self.language == "pyi":
            return "reference"
        if self.language == "diff" or self.code.startswith("# calibcore/"):
            return "extending"
        if "requirements-serving.txt" in self.code and "pip install" in self.code:
            return "light install"  # in tests/test_install.py, which has the wheel
        if "pip install" in self.code or self.page in (INSTALLING, ROOT / "data/README.md"):
            return "installing"
        return "benchmarks" if "-m benchmarks" in self.code else "using"


def snippets(test):
    found = [
        Snippet(page, "inline" if inline else language, inline or block)
        for page in PAGES
        for language, block, inline in re.findall(_BLOCK_OR_INLINE, page.read_text("utf-8"), re.DOTALL)
    ]
    return [one for one in found if one.test == test]
