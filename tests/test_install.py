"""The main job from an installation outside the checkout, whose Python is $CALIBCORE_INSTALLED."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.browser.driving import ROOT, Visitor, dashboard

PYTHON = os.environ.get("CALIBCORE_INSTALLED", "")


@pytest.mark.skipif(not PYTHON, reason="needs an installed wheel, which .ci/run makes")
def test_the_command_and_the_dashboard_work_from_a_wheel(browser, home, tmp_path):
    where = subprocess.check_output(
        [PYTHON, "-c", "import calibcore; print(calibcore.__file__)"], cwd=tmp_path, text=True
    )
    assert not Path(where.strip()).is_relative_to(ROOT)
    words = [Path(PYTHON).with_name("calibcore"), "run", "--name", "first", "--splits", "1"]
    assert "Winner: " in subprocess.check_output(words, cwd=tmp_path, text=True)
    with dashboard(home, "--headless", python=PYTHON) as address:
        visitor = Visitor(browser, address)
        visitor.open("ranking?detail=Export")
        visitor.sees("lowest score of 54 systems")
        assert b"Methods" in visitor.download("HTML report")
        visitor.open("runs?view=New+run&start=The+example")
        visitor.sees("780 configurations")
        visitor.open("datasets?section=Add+a+dataset")
        assert visitor.page.get_by_label(
            "Ratings file: path on this computer"
        ).is_visible()  # its config was found
