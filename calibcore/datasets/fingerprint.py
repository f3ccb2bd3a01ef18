"""A short text that is equal for datasets with the same content."""

import hashlib
import json
from dataclasses import replace

import numpy as np

from calibcore.datasets.model import Dataset
from calibcore.ragged import Array


def fingerprinted(dataset: Dataset) -> Dataset:
    """The dataset, with the fingerprint of what it now holds."""
    texts = [
        dataset.info.feedback,
        *(index.tolist() for index in (dataset.user_ids, dataset.item_ids, dataset.titles)),
        [name.casefold() for name in dataset.class_names],
        dataset.user_attributes.to_dict("list"),
    ]
    digest = hashlib.sha256(json.dumps(texts, sort_keys=True).encode())
    arrays: list[Array | None] = [dataset.item_classes.start, dataset.item_classes.index]
    for rows in filter(None, (dataset.ratings, dataset.test, dataset.events)):
        arrays += [np.array([len(rows)]), rows.user, rows.item, rows.rating, rows.time]
    for array in arrays:
        digest.update(b"" if array is None else array.data)
    return replace(dataset, info=replace(dataset.info, fingerprint=digest.hexdigest()[:32]))
