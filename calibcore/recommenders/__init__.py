"""Processing: fit a recommender, then take each user's best candidates."""
