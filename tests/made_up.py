"""Seeded data with enough structure for recommenders to learn from."""

import numpy as np
import pandas as pd

GENRES = ["Action", "Comedy", "Drama", "Horror", "Romance", "Sci-Fi"]
GRID = {
    "dataset": "films",
    "recommenders": ["svd", "popularity", "ease"],
    "tradeoffs": ["LIN", "LOG"],
    "weights": [0, 0.3, 0.9, "CGR"],
    "min_rating": 3,
    "min_user": 10,
    "min_item": 2,
    "splits": 2,
    "depth": 40,
}
STUDY = GRID | {
    "dataset": ["films", "α & <b>50%"],
    "recommenders": ["popularity", "ease"],
    "divergences": ["KL"],
    "weights": [0, 0.1, 0.3, 0.9],
    "list_size": [3, 5],
    "splits": 1,
}


def films(n_users=160, n_items=140, seed=0, sizes=(18, 45)):
    """Ratings (user, item, rating, timestamp) and items (item, title, genres, country)."""
    random = np.random.default_rng(seed)
    genres = [random.choice(len(GENRES), random.integers(1, 4), replace=False) for _ in range(n_items)]
    rows = []
    for user in range(1, n_users + 1):
        taste = random.dirichlet(np.full(len(GENRES), 0.5))
        appeal = np.array([taste[each].mean() for each in genres])
        odds = (appeal + 0.01) / np.arange(5, n_items + 5)
        seen = random.choice(n_items, random.integers(*sizes), replace=False, p=odds / odds.sum())
        stars = np.clip(np.round(3 + 3 * appeal[seen] + random.normal(size=len(seen))), 1, 5)
        times = 1_600_000_000 + random.choice(10**8, len(seen), replace=False)
        rows.append(pd.DataFrame({"user": user, "item": seen + 1, "rating": stars, "timestamp": times}))
    items = pd.DataFrame({"item": np.arange(1, n_items + 1)})
    items["title"] = "Film " + items["item"].astype(str)
    items["genres"] = ["|".join(GENRES[g] for g in each) for each in genres]
    items["country"] = random.choice(["Brazil", "Japan", "Kenya"], n_items)
    return pd.concat(rows, ignore_index=True), items


def listens(n_users=120, n_items=90, seed=0):
    """A log of events (user, item, timestamp) in which users often come back to an item."""
    random, rows = np.random.default_rng(seed), []
    for user in range(1, n_users + 1):
        odds = random.dirichlet(8 / np.arange(5, n_items + 5) ** 1.2)
        heard = random.choice(n_items, random.integers(30, 60), p=odds) + 1
        times = 1_600_000_000 + random.choice(10**8, len(heard), replace=False)
        rows.append(pd.DataFrame({"user": user, "item": heard, "timestamp": times}))
    return pd.concat(rows, ignore_index=True)


def viewers(n_users=160):
    users = np.arange(1, n_users + 1)
    return pd.DataFrame(
        {"user": users, "region": np.where(users % 3, "north", "south"), "age": 18 + users % 50}
    )


def scores_for(train, per_user=30, seed=0):
    """Candidates as some other model might give them: random items, seen ones among them."""
    random, items = np.random.default_rng(seed), train["item"].unique()
    offers = [
        pd.DataFrame(
            {
                "user": user,
                "item": random.choice(items, per_user, replace=False),
                "score": random.random(per_user),
            }
        )
        for user in train["user"].unique()
    ]
    return pd.concat(offers, ignore_index=True)
