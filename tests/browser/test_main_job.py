import os

import pytest
from playwright.sync_api import expect

import calibcore
from tests.browser.driving import Visitor, wait_until_finished
from tests.browser.looking import POINTS, click_point, shown, table

PAGES = {
    "Curves": 900,
    "Ranking": 1050,
    "User": 1400,
    "Fairness": 1300,
    "Compare": 1150,
    "Datasets": 1050,
    "Runs": 500,
    "Start": 620,
}


def test_from_an_empty_workspace_through_every_page(visitor, browser):
    visitor.open("ranking")
    for title in ("Curves", "User", "Fairness", "Compare", "Runs"):
        visitor.go(title)
        visitor.sees("Run the example")
    visitor.go("Start")
    visitor.click("Run the example")
    visitor.sees("Fitting recommenders")
    visitor.shoot("running")
    wait_until_finished(visitor)
    run = calibcore.open_run("Example")
    grid = run.grid
    answer = run.deploy().configuration
    points = visitor.page.locator(POINTS)
    expect(points).to_have_count(
        len(grid.tradeoffs) * len(grid.weights) + (answer.weight not in grid.weights)
    )

    if os.environ.get("CALIBCORE_SCREENSHOTS"):
        for scheme in (visitor, Visitor(browser, visitor.address, "dark")):
            scheme.open()
            for title, height in PAGES.items():
                scheme.go(title)
                scheme.shoot(title.lower(), height)

    for title, text in {"Fairness": "are served worst", "Compare": "on the same 401 users"}.items():
        visitor.go(title)
        visitor.reads(text)
    visitor.go("Ranking")
    ranking = run.ranking()
    visitor.reads(f"lowest score of {len(ranking)} systems, {ranking['score'].iloc[0]:.2f}")
    visitor.reads(f"λ = {answer.weight}")
    assert table(visitor.download("CSV"))["score"].tolist() == pytest.approx(ranking["score"].tolist())
    visitor.choose("Recommenders", "SVD", "stMultiSelect")
    visitor.sees("less accurate than recommending the most popular items")

    visitor.open("curves?lines=Recommender&tradeoff=LOG&divergence=HE&y=mace")
    assert set(table(visitor.download("CSV"))["recommender"]) == {"als", "ease", "popularity"}
    visitor.page.get_by_text("Add the 7 far less accurate").click()
    visitor.settle()
    assert table(visitor.download("CSV"))["recommender"].nunique() == 10
    click_point(visitor, recommender="EASE", weight="CGR")
    visitor.click("Worst calibrated")
    users = run.table("users", recommender="ease", tradeoff="LOG", divergence="HE", weight="CGR", split=1)
    worst = users.loc[users["miscalibration"].idxmax()]
    assert f"user={worst['user']}" in visitor.page.url
    visitor.reads(f"{worst['miscalibration']:.3f}")
    visitor.click("Constant")
    slider = visitor.page.get_by_role("slider")
    slider.press("End")
    visitor.settle()
    slider.press("ArrowLeft")
    visitor.sees("EASE · LOG · Hellinger · λ = 0.999")
    visitor.reads(f"{run.user(worst['user'], ('ease', 'LOG', 'HE', 0.999)).metrics.loc['after', 'mrmc']:.3f}")
    visitor.type("User id", "nobody")
    visitor.sees("This run has no user nobody")

    visitor.page.set_viewport_size({"width": 390, "height": 800})
    visitor.open("curves")
    shown(visitor)
    chart = visitor.page.locator("[data-testid=stVegaLiteChart] svg.marks").bounding_box()
    assert 300 < chart["x"] + chart["width"] <= 390
