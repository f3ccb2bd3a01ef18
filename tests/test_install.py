"""Installations outside the checkout: a plain one, $CALIBCORE_INSTALLED, and a light one of the wheel."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from calibcore.cli import build_parser
from tests import made_up
from tests.browser.driving import ROOT, Visitor, dashboard
from tests.calibrator.read_only import read_only
from tests.docs import service
from tests.docs.manual import snippets
from tests.kernels import share_kernels

PYTHON = os.environ.get("CALIBCORE_INSTALLED", "")
WHEEL = os.environ.get("CALIBCORE_WHEEL", "")
SERVES_WITHOUT_COMPILING = """
from numba.core import event
with event.install_recorder("numba:run_pass") as passes:
    from calibcore import Calibrator
    calibrator = Calibrator.load("calibrator.json")
    assert calibrator.rerank_user([1, 2, "new"], [3, 3], pinned={9: 1}, at_least={"Drama": 1}).is_calibrated
assert not passes.buffer
"""
# Each command, and a piece of what it must print.
COMMANDS = {
    "datasets add --ratings ratings.csv --items items.csv --name shop": "shop",
    "split --dataset shop --splits 1 --output splits --name spring": "",
    "run --name small --hand-out spring --recommenders als --tradeoffs LIN,LOG --weights 0,0.5": "Winner: ",
    "runs list": "finished",
    "export small --table curves --output curves.csv": "",
    "export small --table candidates --output scores.csv": "",
    "rank curves.csv": "als,LIN,KL",
    "report small --output report.html": "",
    "figure small --output figure.pdf": "MAP",
    "deploy small --max-loss 0.9 --output calibrator.json": "ALS",
    "rerank calibrator.json --candidates scores.csv --history splits/train-1.csv --output lists.csv": "",
    "check calibrator.json --candidates scores.csv --history splits/train-1.csv": "MRMC",
    "audit --name now --history splits/train-1.csv --lists lists.csv --order rank --items items.csv": "users",
    "study consistency --name ready --dataset shop --recommenders popularity --list-size 5,10": "MAP",
    "paper ready --output paper": "",
}
WRITTEN = {
    "report.html": b"Methods",
    "figure.pdf": b"%PDF",
    "paper/main.tex": rb"\begin{document}",
    "paper/references.bib": b"Steck",
}
IN_ONE_PROCESS = """
import sys
from calibcore.cli import main
for line in sys.argv[1:]:
    assert main(line.split()) == 0, line
    print(end="\\f")
"""
needs_installed = pytest.mark.skipif(not PYTHON, reason="needs an installed wheel, which .ci/run makes")
needs_wheel = pytest.mark.skipif(not WHEEL, reason="needs a wheel, which .ci/run makes")


@needs_wheel
def test_the_wheel_holds_every_template_study_and_page():
    """They are the files that git tracks, so an install from a git address has them too."""
    tracked = subprocess.check_output(["git", "ls-files", "calibcore", "pages", "data"], cwd=ROOT, text=True)
    wanted = {"calibcore/" + path.removeprefix("calibcore/") for path in tracked.splitlines()}
    with zipfile.ZipFile(WHEEL) as wheel:
        assert set(wheel.namelist()) - wanted == {
            "calibcore/app.py",
            "calibcore/.streamlit/config.toml",
            *(name for name in wheel.namelist() if ".dist-info/" in name),
        }
        assert wanted <= set(wheel.namelist())


def test_no_command_is_left_untried():
    offered = re.findall(r"^    (\w+)", build_parser().format_help(), re.MULTILINE)
    assert set(offered) == {"dashboard", *(line.split()[0] for line in COMMANDS)}


@needs_installed
def test_every_command_works_from_a_wheel(browser, home, tmp_path):
    where = subprocess.check_output(
        [PYTHON, "-c", "import calibcore; print(calibcore.__file__)"], cwd=tmp_path, text=True
    )
    assert not Path(where.strip()).is_relative_to(ROOT)
    share_kernels(Path(where.strip()).parent)

    for name, table in zip(("ratings.csv", "items.csv"), made_up.films(), strict=True):
        table.to_csv(tmp_path / name, index=False)
    printed = subprocess.check_output([PYTHON, "-c", IN_ONE_PROCESS, *COMMANDS], cwd=tmp_path, text=True)
    for (line, expected), said in zip(COMMANDS.items(), printed.split("\f")[:-1], strict=True):
        assert expected in said, line
    for name, expected in WRITTEN.items():
        assert expected in (tmp_path / name).read_bytes(), name
    assert set(pd.read_csv(tmp_path / "lists.csv").groupby("user").size()) == {10}

    words = [Path(PYTHON).with_name("calibcore"), "run", "--name", "first", "--splits", "1"]
    assert "Winner: " in subprocess.check_output(words, cwd=tmp_path, text=True)
    with dashboard(home, "--headless", python=PYTHON) as address:
        visitor = Visitor(browser, address)
        visitor.open("ranking?run=first&detail=Export")
        visitor.sees("lowest score of 81 systems")
        assert b"Methods" in visitor.download("HTML report")
        visitor.open("runs?view=New+run&start=The+example")
        visitor.sees("1,170 configurations")
        visitor.open("datasets?section=Add+a+dataset")
        assert visitor.page.get_by_label(
            "Ratings file: path on this computer"
        ).is_visible()  # its config was found


def test_the_light_install_asks_for_the_plain_ones_versions():
    plain = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    _, *light = (ROOT / "requirements-serving.txt").read_text("utf-8").splitlines()
    assert light
    assert set(light) <= set(plain)


@needs_wheel
@pytest.mark.exhaustive
def test_the_docs_image_is_light_and_serves_a_user_who_can_write_nowhere(base, tmp_path):
    """The Dockerfile's steps are taken in a new environment, with uv for pip and the wheel for the source."""
    install, dockerfile = (one.code for one in snippets("light install"))
    steps = {}
    for line in dockerfile.splitlines():
        steps.setdefault(line.split()[0], []).append(line.partition(" ")[2])
    installing, compiling = steps["RUN"]
    assert installing == install.strip()

    image = tmp_path / "image"
    venv = image / "venv"
    subprocess.run(["uv", "venv", "-q", "--python", sys.executable, venv], check=True)
    calibrator = base.calibrator(("ease", "LIN", "KL", 0.9))
    calibrator.save(image / "calibrator.json")
    shutil.copy(ROOT / "requirements-serving.txt", image)
    (image / "serve.py").write_text(service.source(), "utf-8")
    installing = installing.replace("pip", "uv pip").removesuffix(".") + shlex.quote(WHEEL)
    for_uv = os.environ | {"VIRTUAL_ENV": str(venv), "UV_COMPILE_BYTECODE": "1"}
    subprocess.run(installing, shell=True, cwd=image, env=for_uv, check=True)

    environment = dict(setting.split("=") for setting in steps["ENV"][0].split())
    environment |= {"PATH": f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}", "HOME": str(image / "nowhere")}
    there = {"cwd": image, "env": environment}
    subprocess.run(compiling, shell=True, check=True, **there)
    assert sum(file.lstat().st_size for file in venv.rglob("*")) <= 350e6

    with read_only(image) as as_nobody:
        subprocess.run([*as_nobody, "python", "-c", SERVES_WITHOUT_COMPILING], check=True, **there)
        with service.started([*as_nobody, *json.loads(steps["CMD"][0])], **there) as address:
            service.check_answers(address, calibrator)
        words = ["calibcore", "rerank", "calibrator.json", "--candidates=a.csv", "--history=b.csv"]
        refusal = subprocess.run([*as_nobody, *words], capture_output=True, text=True, **there)
    assert refusal.returncode == 2
    assert "install calibcore again without --no-deps" in refusal.stderr
