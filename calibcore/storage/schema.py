"""The tables of a run. docs/storage.md describes them; a change here needs a new FORMAT and a migration."""

from collections.abc import Collection
from functools import cache

import pyarrow as pa

from calibcore.metrics.names import LIST_METRICS, LOST, USER_FLAGS, USER_METRICS
from calibcore.storage import format_1

FORMAT = 2

_USER = {"split": "SMALLINT", "user_key": "INTEGER"}
_FIT = {"split": "SMALLINT", "recommender": "VARCHAR"}
_MEAN = {"split": "SMALLINT", "configuration_key": "INTEGER"}

TABLES: dict[str, dict[str, str]] = {
    "meta": {"name": "VARCHAR", "value": "VARCHAR"},
    "users": {"user_key": "INTEGER", "id": "VARCHAR"},
    "user_attributes": {"user_key": "INTEGER", "name": "VARCHAR", "value": "VARCHAR"},
    "items": {"item_key": "INTEGER", "id": "VARCHAR", "title": "VARCHAR", "genres": "VARCHAR[]"},
    "configurations": {
        "configuration_key": "INTEGER",
        **dict.fromkeys(("recommender", "tradeoff", "divergence", "weight"), "VARCHAR"),
        "in_grid": "BOOLEAN",
    },
    "splits": {"split": "SMALLINT", "class_names": "VARCHAR[]"}
    | dict.fromkeys(("mean_rating", "lowest_rating", "highest_rating"), "DOUBLE")
    | {"attribute_ends": "INTEGER[]", "mix": "DOUBLE[]"},
    "item_attributes": {"split": "SMALLINT", "attribute": "VARCHAR", "item_key": "INTEGER"}
    | {"class": "VARCHAR", "share": "DOUBLE"},
    "own_targets": _USER | {"classes": "INTEGER[]", "shares": "DOUBLE[]"},
    "split_items": {"split": "SMALLINT", "item_key": "INTEGER", "classes": "INTEGER[]", "bias": "DOUBLE"}
    | {"shares": "DOUBLE[]", "neighbours": "INTEGER[]"},
    "histories": _USER
    | {"train_items": "INTEGER[]", "train_ratings": "DOUBLE[]", "train_times": "DOUBLE[]"}
    | {"test_items": "INTEGER[]", "test_ratings": "DOUBLE[]", "disliked_items": "INTEGER[]"},
    "profiles": _USER
    | {"size": "INTEGER", **dict.fromkeys(("inconsistency", "entropy", "popularity", "var", "cgr"), "DOUBLE")}
    | {"left_out": "VARCHAR"},
    "trials": _FIT | {"parameters": "VARCHAR", "fold": "SMALLINT", "metric": "VARCHAR", "value": "DOUBLE"},
    "fits": _FIT | {"parameters": "VARCHAR", "failed": "BOOLEAN", "warning": "VARCHAR", "note": "VARCHAR"},
    "candidates": _FIT | {"user_key": "INTEGER", "items": "INTEGER[]", "scores": "DOUBLE[]"},
    "user_metrics": _USER
    | {"configuration_key": "INTEGER", **dict.fromkeys(USER_METRICS, "FLOAT"), "checksum": "USMALLINT"}
    | dict.fromkeys(USER_FLAGS, "FLOAT"),
    "deployed_metrics": _USER | dict.fromkeys((*USER_METRICS, *USER_FLAGS), "FLOAT"),
    "lists": _USER | {"configuration_key": "INTEGER", "picks": "SMALLINT[]"},
    "effort": _MEAN | {"seconds": "DOUBLE", "cut_short": "INTEGER"},
    "position_means": _MEAN
    | {"position": "SMALLINT", **dict.fromkeys((*LIST_METRICS, "coverage", LOST), "DOUBLE")},
    "metric_means": _MEAN | {"position": "SMALLINT", "metric": "VARCHAR", "value": "DOUBLE"},
    "class_means": _MEAN
    | {"class": "VARCHAR", "target": "DOUBLE", "realized": "DOUBLE"}
    | {"viewers": "INTEGER", "get_none": "DOUBLE"},
    "replicates": {
        "users": "VARCHAR",
        "metric": "VARCHAR",
        "configuration_key": "INTEGER",
        "means": "FLOAT[]",
    },
}

_ARROW = {
    "BOOLEAN": pa.bool_(),
    "SMALLINT": pa.int16(),
    "USMALLINT": pa.uint16(),
    "INTEGER": pa.int32(),
    "FLOAT": pa.float32(),
    "DOUBLE": pa.float64(),
    "VARCHAR": pa.large_string(),
}


@cache
def arrow_schema(table: str) -> pa.Schema:
    """The schema of the table's Parquet parts."""
    return pa.schema(
        (name, pa.large_list(_ARROW[kind[:-2]]) if kind.endswith("[]") else _ARROW[kind])
        for name, kind in TABLES[table].items()
    )


def create_statement(table: str) -> str:
    """The SQL that makes the table."""
    columns = ", ".join(f'"{name}" {sql_type}' for name, sql_type in TABLES[table].items())
    return f"CREATE TABLE {table} ({columns})"


def current_columns(table: str, stored: Collection[str]) -> str:
    """The SQL for today's columns of a table or a part that has the `stored` ones, as an older one may."""
    lacked = format_1.LACKED_COLUMNS.get(table, {})
    return ", ".join(
        f'"{name}"' if name in stored else f'({lacked.get(name, "NULL")})::{sql_type} AS "{name}"'
        for name, sql_type in TABLES[table].items()
    )
