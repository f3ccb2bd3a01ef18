"""The docs' pip lines as they are typed, in a new environment and a copy of the checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import venv

import pandas as pd
import pytest

from tests.browser.driving import Visitor, serving
from tests.docs import outside
from tests.docs.manual import INSTALLING, ROOT, snippets
from tests.kernels import share_kernels

COMMIT_ALL = "git init -q && git add -A && git -c user.name=a -c user.email=a@example.org commit -qm all"


@pytest.mark.exhaustive
def test_every_line_that_installs_works(browser, tmp_path):
    checkout, environment = tmp_path / "checkout", new_environment(tmp_path)
    leftovers = shutil.ignore_patterns(".git", "*venv", ".*_cache", ".hypothesis", "__pycache__")
    shutil.copytree(ROOT, checkout, ignore=leftovers)
    subprocess.run(COMMIT_ALL, shell=True, cwd=checkout, check=True)
    share_kernels(checkout / "calibcore")
    outside.write_publishers_files(tmp_path)

    def output_of(*command):
        done = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    said = ""
    # The page on installing comes last: its libraries take NumPy and pandas back a version.
    for _, language, code in sorted(snippets("installing"), key=lambda one: one.page == INSTALLING):
        unpack_ahead(code, checkout, environment)
        if language == "python":
            said += output_of("python", "-c", code)
        elif "streamlit run" in code:
            with serving(["bash", "-ec", code], checkout, environment, seconds=600) as address:
                visitor = Visitor(browser, address)
                visitor.open()
                visitor.sees("Run the example")
        else:
            said += output_of("bash", "-ec", code)

    assert re.search(r"\b1 passed", said)
    assert re.search(r"\d× WarpRec", said)
    maps = {name: float(value) for name, value in re.findall(r"^([\w-]+) +(0\.\d+)$", said, re.MULTILINE)}
    assert maps["rectools-ease"] == pytest.approx(maps["ease"], rel=0.1)
    assert maps["lenskit-als"] == pytest.approx(maps["als"], rel=0.1)
    for name in ("ml-small-ratings.parquet", "ml-small-items.parquet"):
        pd.testing.assert_frame_equal(pd.read_parquet(checkout / name), pd.read_parquet(ROOT / "data" / name))


def unpack_ahead(code, checkout, environment):
    """pip takes minutes to unpack what uv links in seconds. Each line still goes through pip."""
    # uv ignores pip's folders of wheels, and would download PyTorch with gigabytes of CUDA in their place.
    for_uv = environment | {"UV_FIND_LINKS": ",".join(environment.get("PIP_FIND_LINKS", "").split())}
    if uv := shutil.which("uv"):
        for wanted in re.findall(r"pip install (?!--no-deps)([^&\n]+)", code):
            line = f"{shlex.quote(uv)} pip install -q {wanted}"
            subprocess.run(line, shell=True, cwd=checkout, env=for_uv, check=True)


def new_environment(folder):
    venv.create(folder / "venv", with_pip=True)
    others = [path for path in os.environ["PATH"].split(os.pathsep) if not path.startswith(sys.prefix)]
    return os.environ | {
        "PATH": os.pathsep.join([str(folder / "venv/bin"), *others]),
        "VIRTUAL_ENV": str(folder / "venv"),
        "PIP_COMPILE": "0",
        # All tests are collected, and one is run, by one worker.
        "PYTEST_ADDOPTS": "-k test_every_setting_table_and_column --maxprocesses 1",
        "CALIBCORE_ML_1M": str(folder / "ml-1m.zip"),
    }
