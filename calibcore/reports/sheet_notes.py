"""What a reader must be told about the main table: how it was made, and what casts doubt on it."""

from collections.abc import Iterator, Sequence

from calibcore.analysis.main_table import MainTable
from calibcore.analysis.study_runs import Reported
from calibcore.charts.labels import Names, divergence_label, dotted, metric_in_prose
from calibcore.experiment.table_settings import NOT_CALIBRATED
from calibcore.reports import caveats
from calibcore.reports.sentences import listed
from calibcore.reports.sheets import BEYOND_LIMIT, DIFFERS, SIGNIFICANT, Sheet
from calibcore.rerankers.selection import UNCALIBRATED
from calibcore.stats.paired import TESTS


def how_lambda_was_chosen(table: MainTable, runs: Sequence[Reported]) -> list[str]:
    """A sentence or two for each rule that these runs follow."""
    datasets: dict[str, dict[str, None]] = {}
    for run in runs:
        constraint = table.constraint_of(run)
        error = metric_in_prose(constraint.compared(run.results.grid.method.mrmc == "own")[-1])
        where = (
            "It was chosen on the validation set, and the figures are from the test set."
            if run.validation
            else "It was chosen on a random half of the users, and the figures are from the other half."
        )
        rule = (
            f"Each system has the λ with the lowest {error} among those that lose at most "
            f"{constraint.max_loss * 100:g}% of its recommender's uncalibrated MAP. {where}"
        )
        datasets.setdefault(rule, {})[run.results.grid.dataset] = None
    return [
        f"On {listed(list(names))}: {rule}" if len(datasets) > 1 else rule for rule, names in datasets.items()
    ]


def how_it_was_tested(table: MainTable) -> str:
    """The test, and what it is against."""
    grid = table.runs[0].results.grid
    baseline = table.settings.baseline_of(grid)
    system = dotted(baseline.tradeoff, divergence_label(baseline.divergence or ""))
    system = "the uncalibrated list" if baseline.tradeoff == NOT_CALIBRATED else system
    whose = Names.of(grid.names)[baseline.recommender] if baseline.recommender else "the same recommender"
    return (
        f"{system} of {whose}, by a {TESTS[table.settings.test]} over users, with Holm's correction within "
        "each dataset and metric"
    )


def legend(table: MainTable, sheet: Sheet) -> list[str]:
    """What is needed to read a sheet."""
    users = listed([f"{part['users'].iloc[0]:,} in {part['dataset'].iloc[0]}" for part in sheet.parts])
    notes = [
        f"The best of each column is bold. {DIFFERS} Differs at p < {SIGNIFICANT} from "
        f"{how_it_was_tested(table)}.",
        " ".join([*how_lambda_was_chosen(table, sheet.runs), f"Users reported on: {users}."]),
    ]
    rows = sheet.rows
    if at_zero := rows.loc[rows["weight"] == UNCALIBRATED.weight, "tradeoff"].unique().tolist():
        notes.append(
            f"In some cases, λ = 0 was chosen for {listed(at_zero)}: no other λ of the grid was better "
            "calibrated within the limit, though a smaller step might be."
        )
    if untested := [one.heading() for one in sheet.measures if not one.is_per_user]:
        notes.append(f"{listed(untested)}: a figure of all lists together, which has no paired test.")
    return notes


def beyond_limit(sheet: Sheet) -> list[str]:
    """The note on the mark that a λ may have, if any has it."""
    is_within = all(part["within_limit"].all() for part in sheet.parts)
    return [] if is_within else [f"{BEYOND_LIMIT} No λ kept the limit, so this is the most accurate one."]


def doubts(sheet: Sheet) -> Iterator[str]:
    """What casts doubt on a sheet's figures."""
    for run in sheet.runs:
        results = run.results
        notes = [*caveats.doubts(results), *(caveats.doubts(run.validation) if run.validation else ())]
        notes += [f"{sheet.names[name]}: {text}." for name, text in results.warnings.items()]
        if results.grid.sample:
            notes.append(f"Only a sample of {results.grid.sample:,} users was measured.")
        yield from (f"On {results.grid.dataset}: {note}" for note in dict.fromkeys(notes))
