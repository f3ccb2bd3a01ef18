"""A study from its TOML file to a compiled PDF. It needs pdflatex and BibTeX."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.rerankers import public_dataset
from benchmarks.timing import Row, command
from calibcore import workspace
from calibcore.storage.removing import remove_study
from calibcore.storage.studies import study_named
from tests import tex

DATASETS = ("ml-small", "ml-1m", "lastfm-2k")
STUDY = """
recommenders = ["als", "ease"]
tradeoffs = ["LIN", "LOG", "SWAP", "LEAP", "MMR", "XQUAD"]
divergences = ["KL"]
weights = [0, 0.001, 0.01, 0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1]
list_size = [5, 10, 20]
seed = 7  # of no other benchmark, so that no fit is reused

[table]
baseline = "LIN"
"""


def paper() -> Iterator[Row]:
    """The PDF is left in the workspace's folder `paper`."""
    folder = workspace.folder("paper")
    file = Path(folder, "benchmark.toml")
    file.write_text(f"dataset = {[public_dataset(name) for name in DATASETS]}{STUDY}", "utf-8")
    if earlier := study_named("paper"):
        remove_study(earlier)
    running = command("study", file, "--name", "paper")
    yield "Three datasets × six re-rankers × three list sizes", f"{running}; estimated {running.estimate}", ""
    yield "Its main table as CSV", f"{command('export', 'paper').seconds:.1f} s", ""
    writing = command("paper", "paper", "--output", folder, "--overwrite")
    yield "Its tables, figures and methods", f"{writing.seconds:.1f} s", ""
    began = time.perf_counter()
    tex.overfull_boxes(folder / "main.tex")
    tex.bibtex(folder / "main.tex")
    overfull = tex.overfull_boxes(folder / "main.tex", passes=2)
    seconds = running.seconds + writing.seconds + time.perf_counter() - began
    yield "From the TOML file to the PDF", f"{seconds:.1f} s, with {len(overfull)} overfull boxes", ""
