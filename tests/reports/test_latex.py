"""The table writer, judged by pdflatex."""

import random
import re
import string

import pytest

import calibcore
from calibcore.charts.labels import Names
from calibcore.reports import latex
from calibcore.reports.exports import LATEX_TABLES
from calibcore.reports.latex import Block, Cell, Column
from calibcore.reports.latex.text import width_of
from tests import tex

AWKWARD = [
    "α = 0.1, Ωμέγα",
    "Łódź naïve façade ąę ß",
    "Москва 中文 العربية 🎬 \U000f0000",
    '[x] *y* & 100% $_^{}~#\\ <a|b> "q" `t` a--b',
    "tab\tline\nnul\x00 e\u0301\u200b",
]


def compiled(body, folder, **options):
    path = tex.article(body, folder, **options)
    assert tex.overfull_boxes(path) == []
    return tex.text_of(path.with_suffix(".pdf"))


def test_a_small_table_by_hand(tmp_path):
    written = latex.table(
        ["Method"],
        [Column("MAP", "Films"), Column("MRMC", "Films"), Column("MAP", "Songs")],
        [Block([["LIN", Cell("0.20", best=True, mark="*"), "0.31", latex.number(-0.5, 2)]], "ALS")],
        caption="Results at α = 0.01",
        label="tab:main α",
        notes=["* p < 0.05"],
    )
    assert r"LIN & \textbf{0.20}\rlap{$^{*}$} & 0.31 & $-$0.50 \\" in written
    assert r"\cmidrule(lr){2-3}\cmidrule(l){4-4}" in written
    assert r"\label{tab:main-}" in written
    lines = [" ".join(line.split()) for line in compiled(written, tmp_path, options="twocolumn").splitlines()]
    assert [line for line in lines if line][:4] == [
        "Table 1: Results at α = 0.01",
        "Films Songs",
        "Method MAP MRMC MAP",
        "ALS",
    ]


@pytest.mark.parametrize("preamble", [latex.PREAMBLE, r"\usepackage{booktabs}"])
def test_any_text_compiles_wherever_it_stands(preamble, tmp_path):
    body = "".join(
        latex.table(
            [text],
            [Column(text, text)],
            [Block([[text, Cell(text, best=True, mark="†")]], text)],
            caption=text,
            label=text,
            notes=[text],
        )
        for text in AWKWARD
    )
    assert body.isascii()
    text = compiled(body, tmp_path, preamble=preamble)
    assert all(part in text for part in ("α = 0.1", "Moskva ZhongWen", "(U+F0000)", "a--b", "100%"))


def test_no_text_is_wider_than_it_is_taken_to_be(tmp_path):
    characters = [*string.printable[:94], *(chr(code) for code in range(0xA1, 0x3FF)), *"–—…“”†‡∞→−≤≥≠≈↑↓⚠"]
    samples = [(one * 5, False) for one in characters]
    samples += [(text, True) for text in ("0.1234", "−10.50", "Miscalibration", "NMF HINT")]
    fonts = {False: r"\footnotesize", True: r"\footnotesize\bfseries"}
    body = "\n".join(
        rf"\setbox0\hbox{{{fonts[bold]}{{}}{latex.escaped(text)}}}\typeout{{W \the\wd0}}"
        for text, bold in samples
    )
    path = tex.article(body + "x", tmp_path)
    assert tex.overfull_boxes(path) == []
    widths = re.findall(r"^W ([\d.]+)pt", path.with_suffix(".log").read_text(errors="replace"), re.MULTILINE)
    too_wide = [
        sample
        for sample, width in zip(samples, widths, strict=True)
        if float(width) > width_of(*sample) + 0.3
    ]
    assert too_wide == []


def test_a_wide_and_long_table_loses_no_cell_and_keeps_groups_whole(tmp_path):
    columns = [Column(metric, f"Data{at}") for at in range(5) for metric in ("MAP", "MRMC", "nDCG")]
    blocks = [
        Block(
            [[f"row{row}", *(f"{block}.{row}.{at}" for at in range(15))] for row in range(30)],
            f"Block{block}",
        )
        for block in range(30)
    ]
    text = compiled(latex.table(["Method"], columns, blocks, caption="All"), tmp_path)
    cells = [cell for block in blocks for row in block.rows for cell in row[1:]]
    assert sorted(re.findall(r"\d+\.\d+\.\d+", text)) == sorted(cells)
    pages = text.split("\f")[:-1]
    assert len(pages) > 52  # the most floats that LaTeX keeps waiting
    assert all("Block" in page and page.count("Data") == page.count("nDCG") > 0 for page in pages)
    assert text.count("Table 1, continued") == len(pages) - 1


def test_tables_of_random_shapes_fit(tmp_path):
    draw = random.Random(0)

    def text(longest):
        letters = draw.choice([string.ascii_letters + " " * 9, "WM@", "中文αÆ ", "0123456789."])
        return "".join(draw.choices(letters, k=draw.randint(0, draw.choice([6, 12, longest]))))

    def cell():
        return Cell(text(30), draw.random() < 0.2, draw.choice(["", "", "***", "†", "ab"]))

    body = ""
    for _ in range(16):
        labels = [text(40) for _ in range(draw.randint(1, 4))]
        groups = [text(100) for _ in range(draw.randint(1, 3))]
        columns = [Column(text(100), group) for group in groups for _ in range(draw.randint(1, 4))]
        blocks = [
            Block(
                [
                    [*(text(100) for _ in labels), *(cell() for _ in columns)]
                    for _ in range(draw.randint(0, 8))
                ],
                text(100),
            )
            for _ in range(draw.randint(0, 3))
        ]
        notes = [text(3000) for _ in range(draw.randint(0, 3))]
        body += latex.table(labels, columns, blocks, caption=text(300), notes=notes) + "\\clearpage\n"
    assert compiled(body, tmp_path)


def test_every_table_of_a_run_fits_and_holds_its_numbers(base, tmp_path):
    for name in LATEX_TABLES:
        base.export(name, tmp_path / f"{name}.tex")
    names = Names.of(base.grid.names)
    ranking = base.ranking()
    compared = calibcore.compare(*((base, (name, "LIN", "KL", 0.3)) for name in base.grid.names))
    positions = base.table("positions", split=1, weight=0.3, divergence="KL")
    of_pages = [
        latex.heat_latex(ranking, names, "score", base.caveats),
        latex.comparison_latex(compared, ["α" * 100, "Another run: EASE · LIN · KL · λ = 0.3", "x"]),
        latex.means_latex(positions, names, metrics=["mace"]),
        latex.means_latex(base.curves(weight=0.3), names),
    ]
    text = compiled("".join([*(rf"\input{{{name}}}" for name in LATEX_TABLES), *of_pages]), tmp_path)
    for values in (base.curves()["recall"], ranking["mrmc"], compared["after"], positions["mace"]):
        assert all(f"{value:.4f}" in text for value in values)
    assert "EASE · LOG · Hellinger" in text
    assert (tmp_path / "curves.tex").read_text().count(r"\toprule") > 1
