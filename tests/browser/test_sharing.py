import urllib.parse

import pytest
from playwright.sync_api import expect

import calibcore
from tests import made_up
from tests.browser.driving import Visitor, addresses_served, dashboard
from tests.reports.test_exports import HOSTILE, hostile  # noqa: F401


@pytest.mark.whole_system
def test_users_text_stays_text_on_every_page(hostile, visitor):  # noqa: F811
    name = urllib.parse.quote(HOSTILE[1])
    for path in (
        "",
        "runs",
        f"runs?view=New+run&start=Copy+of+{urllib.parse.quote(hostile.name)}",
        f"curves?recommenders={name}",
        f"ranking?recommenders={name}",
    ):
        visitor.open(path)
        visitor.reads(HOSTILE[1], HOSTILE[3])
        expect(visitor.page.get_by_test_id("stMain").locator("img, b, a[href*=':9/']")).to_have_count(0)
    for path in (
        f"user?recommender={name}",
        f"user?user={name}",
        f"fairness?recommender={name}",
        "fairness?aspect=Genres",
        "compare",
        f"curves?run={name}",
    ):
        visitor.open(path)
        expect(visitor.page.get_by_test_id("stMain").locator("img, b, a[href*=':9/']")).to_have_count(0)


def test_by_default_only_loopback_is_served(visitor):
    assert addresses_served(visitor.address) == {"127.0.0.1"}
    visitor.open("datasets?section=Add+a+dataset")
    expect(visitor.page.get_by_label("Ratings file: path on this computer")).to_be_visible()


@pytest.mark.whole_system
def test_a_shared_server_reads_no_paths(base, browser, home, tmp_path):
    (tmp_path / "grid.toml").write_text('dataset = "films"\nrecommenders = [{file = "/private/scores.csv"}]')
    with dashboard(home, "--headless", "--allow-host", "team.example") as address:
        visitor = Visitor(browser, address)
        visitor.open("datasets?section=Add+a+dataset")
        expect(visitor.page.get_by_label("path on this computer")).to_have_count(0)
        visitor.open("runs?view=New+run&start=A+TOML+file")
        visitor.upload("Grid (TOML)", tmp_path / "grid.toml")
        visitor.sees("This server reads no paths")


@pytest.mark.exhaustive
def test_ten_sessions_and_two_dashboards_read_while_a_run_is_written(base, visitor, browser, home):
    with dashboard(home, "--headless", "--read-only") as address:
        visitors = [Visitor(browser, one, beside=visitor) for one in (address, visitor.address) * 5]
        for number, one in enumerate(visitors, start=1):
            one.page.goto(f"{one.address}/user?run=base&user={number}")
        calibcore.run("meanwhile", **made_up.GRID | {"seed": 9})
        for number, one in enumerate(visitors, start=1):
            one.sees("percentile")
            one.settle()
            one.reads(f"{base.user(number).metrics.loc['after', 'mrmc']:.3f}")

        reader, *others = visitors
        for one in others:
            one.page.close()
        for path in ("", "datasets?section=Add+a+dataset&dataset=films", "fairness", "runs?view=New+run"):
            reader.open(path)
            if path.startswith("runs"):
                reader.sees("meanwhile")
                reader.click("More")
            assert reader.page.get_by_test_id("stFileUploader").count() == 0
            assert "Use your own data" not in reader.text()
            for action in (
                "Run the example",
                "Launch",
                "Delete",
                "Rename",
                "Duplicate",
                "Run it without the cut",
                "Run a grid on it",
            ):
                assert reader.button(action).count() == 0
