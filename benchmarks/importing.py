"""Time and peak memory of importing."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from benchmarks.timing import ML_1M, Row, command
from calibcore.ragged import Array

ROWS_PER_BLOCK = 1_000_000


def _long_tailed(random: np.random.Generator, n_values: int, n_rows: int) -> Array:
    return (n_values * random.random(n_rows) ** 3).astype(np.int32)


def ratings_csv(folder: Path, n_rows: int = 20_000_000) -> dict[str, Path]:
    """ML-20M's numbers of users and items, with the rows in random order."""
    random = np.random.default_rng(0)
    users = _long_tailed(random, min(138_493, n_rows // 20), n_rows)
    items = _long_tailed(random, 26_744, n_rows)
    stars = random.integers(1, 11, n_rows) / 2
    times = random.integers(8 * 10**8, 14 * 10**8, n_rows)
    files = {"ratings": folder / "ratings.csv", "items": folder / "items.csv"}
    rows = pa.table({"userId": users, "movieId": items, "rating": stars, "timestamp": times})
    csv.write_csv(rows, files["ratings"])
    genres = [f"g{item % 19}|g{item % 7}" for item in range(26_744)]
    csv.write_csv(pa.table({"movieId": np.arange(26_744), "genres": genres}), files["items"])
    return files


def ratings_json_lines(folder: Path) -> dict[str, Path]:
    """The same rows as the CSV, a record on each line."""
    files = ratings_csv(folder)
    lines = folder / "ratings.jsonl"
    duckdb.read_csv(files["ratings"]).query("rows", f"COPY rows TO '{lines}' (FORMAT json)")
    return files | {"ratings": lines}


def triplets(folder: Path, n_rows: int = 48_373_586) -> dict[str, Path]:
    """The Taste Profile's three files, with its numbers of users and songs and its lengths of ids."""
    random = np.random.default_rng(0)
    user_ids = pa.array([random.bytes(20).hex() for _ in range(min(1_019_318, n_rows // 20))])
    song_ids = [f"SO{song:016X}" for song in range(384_546)]
    users = np.sort(_long_tailed(random, len(user_ids), n_rows))
    songs = _long_tailed(random, len(song_ids), n_rows)
    plays = random.geometric(0.35, n_rows)
    files = {name: folder / f"{name}.txt" for name in ("ratings", "items", "tracks")}
    song_array = pa.array(song_ids)
    options = csv.WriteOptions(include_header=False, quoting_style="none", delimiter="\t")
    with files["ratings"].open("wb") as stream:
        for start in range(0, n_rows, ROWS_PER_BLOCK):
            rows = slice(start, start + ROWS_PER_BLOCK)
            columns = [pc.take(user_ids, users[rows]), pc.take(song_array, songs[rows]), plays[rows]]
            csv.write_csv(pa.table(columns, names=["user", "song", "plays"]), stream, options)
    files["items"].write_text("".join(f"TR{song}\tg{n % 15}\n" for n, song in enumerate(song_ids)))
    files["tracks"].write_text("".join(f"TR{song}<SEP>{song}<SEP>Artist<SEP>Title\n" for song in song_ids))
    return files


def importing() -> Iterator[Row]:
    """ML-1M is left out unless its archive is at `$CALIBCORE_ML_1M`."""
    cases = [("ML-1M", lambda _: {"ratings": ML_1M}, "2 s")] * ML_1M.exists()
    for work, make, target in [
        *cases,
        ("A 20M-row CSV (synthetic)", ratings_csv, "20 s, 3 GB"),
        ("The same rows as JSON Lines", ratings_json_lines, "3× the CSV's time"),
        ("48M triplets (synthetic)", triplets, "6 GB"),
    ]:
        with TemporaryDirectory() as folder:
            files = [f"--{role}={path}" for role, path in make(Path(folder)).items()]
            usage = command("datasets", "add", *files, CALIBCORE_HOME=folder)
        yield work, f"{usage.seconds:.1f} s, {usage.memory:.2f} GB", target
