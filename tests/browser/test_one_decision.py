"""What a visitor decided is on every page, in every link, and still there after Back or a wait."""

import json

import pytest
from playwright.sync_api import expect

import calibcore
from calibcore.charts.labels import Names
from calibcore.engine.launch import assess, create_run
from calibcore.experiment.grid import Grid
from calibcore.planning.plan import make_plan
from tests import made_up
from tests.browser.driving import Visitor
from tests.browser.looking import click_point, go_back, in_a_new_browser, shown


def off_grid_answer(run, goal=None):
    """A loss in percent for which EASE's configuration to deploy has a λ that the grid lacks."""
    for loss in (6, 8, 10, 4, 3, 15, 20, 30):
        chosen = run.deploy(max_loss=loss / 100, goal=goal, recommender="ease").configuration
        if chosen.weight not in ("", *run.grid.weights):
            return loss, chosen
    raise AssertionError("every answer is on the grid")


@pytest.mark.exhaustive
def test_every_page_shows_the_decision_again_after_back_a_link_and_a_reload(base, visitor, browser):
    loss, chosen = off_grid_answer(base)
    name = Names.of(base.grid.names).configuration(*chosen)
    visitor.open("ranking")
    visitor.choose("Recommenders", "EASE", "stMultiSelect")
    visitor.type("Loss in %", loss)
    edits = {
        "Curves": lambda: visitor.choose("Y axis", "MACE"),
        "User": lambda: visitor.click("Worst calibrated"),
        "Fairness": lambda: visitor.choose("Group users by", "region"),
        "Compare": lambda: visitor.choose("Metric", "nDCG"),
        "Ranking": lambda: visitor.click("Uncertainty"),
    }
    seen = {}
    for title, edit in edits.items():
        visitor.go(title)
        edit()
        seen[title] = shown(visitor)
        assert name in seen[title]["text"], title
        visitor.go("Start")
        go_back(visitor, title)
        assert shown(visitor) == seen[title], title
        assert in_a_new_browser(visitor, browser) == seen[title], title
    for title in edits:
        visitor.go(title)
        assert shown(visitor) == seen[title], title
    for title in reversed(edits):
        if title != "Ranking":
            go_back(visitor, title)
        visitor.page.reload()
        visitor.sees(name)
        assert shown(visitor) == seen[title], title


@pytest.mark.exhaustive
def test_the_files_follow_a_decision_made_on_another_page(base, visitor):
    loss, chosen = off_grid_answer(base, goal="feed")
    visitor.open("curves")
    visitor.click("Filter")
    visitor.choose("Recommenders", "EASE", "stMultiSelect")
    visitor.page.get_by_role("heading", name="Curves").click()
    visitor.page.locator("button").filter(has_text="Lose at most 5%", visible=True).click()
    visitor.type("Loss in %", loss)
    visitor.click("From the top")
    visitor.page.keyboard.press("Escape")
    name = Names.of(base.grid.names).configuration(*chosen)
    visitor.reads(f"The star is the configuration to deploy, {name}.")
    before = shown(visitor)
    click_point(visitor, tradeoff=chosen.tradeoff, weight=chosen.weight)
    visitor.sees(name)
    go_back(visitor, "Curves")
    assert shown(visitor) == before

    visitor.go("Ranking")
    visitor.click("Export")
    assert f"<h3>{name}</h3>" in visitor.download("HTML report").decode()
    visitor.click("Use this configuration")
    assert json.loads(visitor.download("calibrator.json"))["settings"]["calibration"] == list(chosen[1:])


@pytest.mark.exhaustive
def test_pages_that_wait_for_a_run_end_as_if_opened_on_it(base, visitor, browser):
    settings = made_up.GRID | {"weights": [0, 0.5], "splits": 1}
    plan = make_plan(Grid.of(settings))
    create_run("later", plan, assess(plan))
    visitors = [visitor, *(Visitor(browser, visitor.address) for _ in range(2))]
    for one, link in zip(visitors, ("ranking?loss=12&", "user?", "fairness?"), strict=True):
        one.open(f"{link}run=base")
        one.choose("Run", "later")
        one.sees("The first results will appear here")
    calibcore.run("later", **settings)
    for one in visitors:
        one.sees("users measured")
        expect(one.page.get_by_test_id("stProgress")).to_have_count(0, timeout=120_000)
        expect(one.page.get_by_text("Partial results")).to_have_count(0)
        assert shown(one) == in_a_new_browser(one, browser)
    assert visitor.page.get_by_label("Loss in %").input_value() == "12"


@pytest.mark.exhaustive
def test_a_recommender_and_a_genre_named_constructor(visitor):
    ratings, items = made_up.films(70)
    calibcore.add_dataset(
        "films", ratings, items.assign(genres=items["genres"].str.replace("Drama", "constructor"))
    )
    entries = [{"name": "constructor", "algorithm": "ease"}]
    calibcore.run("named", **made_up.GRID | {"recommenders": entries, "splits": 1})
    visitor.open("curves?lines=Recommender")
    for title, mark in {"Curves": "Recommender", "User": "genre", "Fairness": "lists"}.items():
        visitor.go(title)
        assert any(f"{mark}: constructor" in label for label in shown(visitor)["marks"]), title
    visitor.go("Ranking")
    visitor.click("Heat tables")
    assert any("recommender: constructor" in label for label in shown(visitor)["marks"])
    visitor.click("Export")
    assert b"Genres under constructor" in visitor.download("HTML report")
