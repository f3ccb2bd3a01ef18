"""From a file or keywords to the runs of a study."""

import pytest

from calibcore.errors import InputError
from calibcore.experiment.design import design_of
from calibcore.experiment.studies import grid_of

FILE = """
dataset = ["a", "b"]
recommenders = ["ease", { file = "mine.csv" }]
list_size = [10, 5, 10]
smoothing = [0.01]
position_weights = ["uniform", "discounted"]
min_rating = 4

[datasets.b]
min_rating = 1
validation_share = 0.1

[table]
metrics = ["ndcg@5"]
baseline = "LIN"
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "study.toml").write_text(FILE)
    return tmp_path / "study.toml"


def test_every_combination_is_a_run_and_a_validation_set_adds_one_beside_each(file):
    grids = [cell.grid for cell in design_of(file, {}).cells()]
    combinations = [(10, "uniform"), (10, "discounted"), (5, "uniform"), (5, "discounted")]
    assert [
        (one.dataset, one.min_rating, one.list_size, one.position_weights, one.measured_on) for one in grids
    ] == [
        *(("a", 4, *values, "test") for values in combinations),
        *(("b", 1, *values, rows) for values in combinations for rows in ("test", "validation")),
    ]
    assert {grid.entries[1].file for grid in grids} == {str(file.with_name("mine.csv"))}


def test_options_override_the_file_and_take_commas(file):
    design = design_of(
        file, {"dataset": "b", "list_size": "3, 4", "min_rating": "2", "position_weights": "uniform"}
    )
    assert (design.datasets, design.varied, design.grids[0].min_rating) == (["b"], {"list_size": (3, 4)}, 2)


def test_its_toml_gives_the_same_study(file, tmp_path):
    design = design_of(file, {"method": {"ties": "id"}})
    (tmp_path / "again.toml").write_text(design.to_toml(), "utf-8")
    assert design_of(tmp_path / "again.toml", {}) == design


def test_the_first_ready_made_study_is_its_papers_two_grids_and_the_second_tunes():
    assert list(design_of("protocol", {}).grids) == [
        grid_of("protocol-ml-20m", {}),
        grid_of("protocol-taste-profile", {}),
    ]
    assert design_of("consistency", {}).grids[0].tuning == "precision"
    with pytest.raises(InputError, match="calibcore study"):
        grid_of("protocol", {})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"list_size": []}, "list_size needs one value"),
        ({"list_size": [[5, 10]]}, "plain list"),
        ({"list_size": [5, "ten"]}, "list_size: input should be a valid integer"),
        ({"list_size": [5, 50], "depth": [100, 20]}, "a list of 50 needs a depth"),
        ({"seed": [1, 2]}, "seed: input should be a valid integer"),
        ({"list_size": range(1, 21), "depth": range(100, 111)}, "220 combinations"),
        ({"datasets": ["a", "b"]}, "listed under dataset"),
        ({"dataset": "a", "datasets": {"b": {"min_user": 1}}}, "dataset b, which the study does not list"),
        ({"dataset": "a", "datasets": {"a": {"depth": 50}}}, "depth is the same for all"),
        ({"table": {"test": "z"}}, "test: input should be 't' or 'wilcoxon'"),
        ({"table": {"metric": "map"}}, "no setting called metric"),
    ],
)
def test_a_mistake_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        design_of(None, settings)
