"""Print calibcore's timings as Markdown tables."""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import auditing, features, importing, kernels, pages, paper, rerankers, runs, serving, shapes


def main() -> None:
    usual = (
        kernels.reranking,
        rerankers.rerankers,
        kernels.recommenders,
        runs.runs,
        runs.smallest_against_release,
        runs.ml_1m_against_release,
        features.features,
        runs.unusual,
        shapes.shapes,
        runs.study,
        paper.paper,
        serving.serving,
        auditing.auditing,
        importing.importing,
    )
    large = (runs.ml_20m, runs.ml_20m_against_release, runs.taste_profile)
    parts = {part.__name__: part for part in (*usual, *large, pages.pages)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)} (default: all)")
    parser.add_argument(
        "--workspace", help="keep the runs in its subfolder `benchmarks`, for a later `pages`"
    )
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    with TemporaryDirectory() as scratch:
        # Never someone's own workspace: the benchmarks replace runs by name.
        os.environ["CALIBCORE_HOME"] = str(Path(args.workspace or scratch, "benchmarks"))
        for name in args.parts or parts:
            print(f"\n### {name}\n\n| work | measured | target |\n|---|---|---|")
            for row in parts[name]():
                print(f"| {' | '.join(row)} |", flush=True)


main()
