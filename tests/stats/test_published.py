"""The protocol against Tables 7 to 12 of da Silva and Durão, which give CCE, CMC and their sum."""

import pandas as pd
import pytest

import calibcore

RECOMMENDERS = ["co-clustering", "item-knn", "nmf", "slope-one", "svd", "svdpp", "user-knn"]
# The KL rows of MovieLens are left out, since Table 9 misprints Table 7's there.
MOVIELENS_CCE = {
    ("HE", "LIN"): [34.7, 57.4, 2.51, 40.28, 3.68, 2.38, 711.24],
    ("HE", "LOG"): [57.84, 157.32, 8.31, 104.41, 3.06, 2.08, 60.73],
    ("CHI", "LIN"): [38.26, 63.33, 2.92, 47.41, 4.29, 3.06, 364.44],
    ("CHI", "LOG"): [50.63, 88.66, 4.83, 71.43, 4.3, 3.06, 120.71],
}
MOVIELENS_CMC = {
    ("HE", "LIN"): [298.94, 454.46, 20.22, 278.07, 31.78, 20.56, 5319.06],
    ("HE", "LOG"): [576.33, 1654.34, 83.42, 982.12, 31.01, 20.95, 616.98],
    ("CHI", "LIN"): [156.53, 228.18, 10.52, 136.21, 13.21, 9.39, 1367.03],
    ("CHI", "LOG"): [184.39, 294.33, 15.84, 181.31, 12.8, 9.08, 391.45],
}
MOVIELENS_SCORES = {
    ("HE", "LIN"): [333.64, 511.86, 22.73, 318.35, 35.46, 22.94, 6030.3],
    ("HE", "LOG"): [634.17, 1811.66, 91.73, 1086.53, 34.07, 23.03, 677.71],
    ("CHI", "LIN"): [194.79, 291.51, 13.44, 183.62, 17.5, 12.45, 1731.47],
    ("CHI", "LOG"): [235.02, 382.99, 20.67, 252.74, 17.1, 12.14, 512.16],
}
TASTE_CCE = {
    ("KL", "LIN"): [5093.61, 25.73, 667.67, 1471.03, 489.45, 329.39, 1175.62],
    ("KL", "LOG"): [5199.86, 26.68, 2307.22, 1714.39, 721.64, 559.37, 1232.02],
    ("HE", "LIN"): [5072.75, 14.39, 459.35, 1406.45, 303.95, 278.98, 1148.17],
    ("HE", "LOG"): [5057.98, 21.32, 2336.09, 1709.8, 709.28, 552.41, 1234.66],
    ("CHI", "LIN"): [4308.4, 23.29, 469.9, 1438.43, 308.4, 283.38, 1047.84],
    ("CHI", "LOG"): [4442.51, 27.64, 2287.83, 1712.22, 659.49, 531.97, 1223.63],
}
TASTE_CMC = {
    ("KL", "LIN"): [25124.25, 76.12, 2299.61, 6598.41, 953.96, 624.99, 5331.51],
    ("KL", "LOG"): [22937.04, 115.76, 11416.07, 8539.23, 3251.54, 2971.04, 6144.5],
    ("HE", "LIN"): [42028.72, 119.23, 3775.94, 11175.3, 1635.21, 1452.92, 9181.55],
    ("HE", "LOG"): [42531.68, 239.19, 19002.44, 13655.52, 5243.78, 4729.24, 9891.66],
    ("CHI", "LIN"): [12640.08, 68.46, 1987.01, 3937.01, 798.85, 687.41, 2939.81],
    ("CHI", "LOG"): [11985.59, 86.13, 11219.71, 8244.53, 2818.63, 2696.87, 5937.93],
}
TASTE_SCORES = {
    ("KL", "LIN"): [30217.86, 101.85, 2967.28, 8069.44, 1443.41, 954.38, 6507.13],
    ("KL", "LOG"): [28136.9, 142.44, 13723.29, 10253.62, 3973.18, 3530.41, 7376.52],
    ("HE", "LIN"): [47101.47, 133.62, 4235.29, 12581.75, 1939.16, 1731.9, 10329.72],
    ("HE", "LOG"): [47589.66, 260.51, 21338.53, 15365.32, 5953.06, 5281.65, 11126.32],
    ("CHI", "LIN"): [16948.48, 91.75, 2456.91, 5375.44, 1107.25, 970.79, 3987.65],
    ("CHI", "LOG"): [16428.1, 113.77, 13507.54, 9956.75, 3478.12, 3228.84, 7161.56],
}


def cells(table):
    return {
        (recommender, tradeoff, divergence): value
        for (divergence, tradeoff), values in table.items()
        for recommender, value in zip(RECOMMENDERS, values, strict=True)
    }


def configurations(cce, cmc):
    """Two λs for each system. A coefficient is a ratio of their means, not a mean of their ratios."""
    rows = []
    for number, system in enumerate(cce, start=1):
        accuracy = number / 1000
        for weight, map_factor, error_factor in ((0.1, 1.5, 0.8), (0.9, 0.5, 1.2)):
            errors = [table[system] * accuracy * error_factor for table in (cce, cmc)]
            rows.append([*system, weight, accuracy * map_factor, *errors])
    return pd.DataFrame(
        rows, columns=["recommender", "tradeoff", "divergence", "weight", "map", "mace", "mrmc"]
    )


@pytest.mark.parametrize(
    ("cce", "cmc", "scores", "winner"),
    [
        (MOVIELENS_CCE, MOVIELENS_CMC, MOVIELENS_SCORES, ("svdpp", "LOG", "CHI")),
        (TASTE_CCE, TASTE_CMC, TASTE_SCORES, ("item-knn", "LIN", "CHI")),
    ],
    ids=["movielens", "taste-profile"],
)
def test_the_published_coefficients_give_the_papers_scores_and_winner(cce, cmc, scores, winner):
    ranking = calibcore.rank(configurations(cells(cce), cells(cmc)))
    found = ranking.set_index(["recommender", "tradeoff", "divergence"])["score"]
    assert found.index[0] == winner
    assert found.to_dict() == pytest.approx(cells(scores), abs=0.02)
