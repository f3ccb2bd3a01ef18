import pytest

import calibcore
from calibcore.reports.methods import methods
from tests.plain import ONE_SYSTEM

SMALL = {"dataset": "films", "min_user": 10, "min_item": 10, "recommenders": "popularity", **ONE_SYSTEM}


@pytest.mark.parametrize(
    ("settings", "phrases"),
    [
        (
            {
                "split_by": "leave-one-out",
                "validation_share": 0.1,
                "measured_on": "validation",
                "smoothing": 0.05,
            },
            [
                "a k-core",
                "latest item was held out for testing (leave-one-out)",
                "the latest of each user's was set aside for validation",
                "measured on the validation rows",
                "α = 0.05 while re-ranking, and with α = 0.01 in the metrics",
            ],
        ),
        (
            {
                "split_by": "k-fold",
                "splits": 2,
                "validation_share": 0.125,
                "preset": "paper",
                "recommenders": "bpr,baseline-only",
            },
            [
                "each filter applied once",
                "to 2 folds from seed 0",
                "a random 12.5% of each user's were set aside",
                "with α = 0.01.",
                "The implicit library fitted BPR. The Surprise library fitted Baseline only.",
            ],
        ),
    ],
)
def test_the_paragraph_states_the_protocol(films, settings, phrases):
    run = calibcore.run("one", **SMALL | settings)
    paragraph = methods(run._results)
    assert [phrase for phrase in phrases if phrase not in paragraph] == []
    assert ("measured on validation rows" in " ".join(run.caveats)) == ("measured_on" in settings)
