"""From a study to a PDF."""

import re

from calibcore.experiment.design import design_of
from calibcore.storage.studies import find_study
from tests import tex


def test_the_paper_compiles_and_fits_and_says_what_the_study_found(study, cli, tmp_path):
    folder = tmp_path / "out"
    assert cli("paper", "paper", "--output", folder, "--baseline", "LIN")[1] == f"{folder / 'main.tex'}\n"
    tex.overfull_boxes(folder / "main.tex")
    tex.bibtex(folder / "main.tex")
    assert tex.overfull_boxes(folder / "main.tex", passes=2) == []
    assert not re.findall("undefined|multiply defined", (folder / "main.log").read_text(errors="replace"))

    text = " ".join(tex.text_of(folder / "main.pdf").split())
    for row in study.table(baseline="LIN").itertuples():
        assert f"{row.miscalibration:.3f}" in text
    for words in (
        "MAP Miscal. MRMC MAP Miscal. MRMC @3 @3 @3 @3 @3 @3",
        "@5",
        "& <b>50%",
        "Figure 4",
        "LIN of the same recommender",
        "Embarrassingly shallow",
    ):
        assert words in text
    assert "movielens" not in (folder / "references.bib").read_text().lower()
    again = design_of(folder / "study.toml", {})
    assert (again.grids, again.table.baseline) == (find_study("paper").design.grids, ("LIN",))

    (folder / "main.tex").write_text("My own words")
    code, _, message = cli("paper", "paper", "--output", folder, "--baseline", "LIN")
    assert (code, (folder / "main.tex").read_text()) == (2, "My own words") and "main.tex exists" in message


def test_a_study_displays_as_a_short_table_in_which_names_stay_text(study):
    assert "Uncalibrated" in repr(study) and len(repr(study).splitlines()) < 20
    html = study._repr_html_()
    assert "&lt;b&gt;50%" in html and "<b>50%" not in html and "MAP@3" in html
