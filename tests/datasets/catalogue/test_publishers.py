import os
import zipfile
from pathlib import Path

import pytest

from calibcore.datasets import library
from calibcore.datasets.catalogue.entries import entry_of
from calibcore.datasets.filtering import filter_steps
from calibcore.datasets.model import Filters, OnePassFilters
from calibcore.datasets.source import Source
from calibcore.datasets.unclassed import without_unclassed
from tests.datasets.samples import GOODBOOKS, classes_of, movielens_archive, triples, zipped

REAL = Path(os.environ.get("CALIBCORE_ARCHIVES", "archives"))
needs_real_files = pytest.mark.skipif(not REAL.is_dir(), reason="the publishers' files are not at hand")


@needs_real_files
@pytest.mark.parametrize(
    ("archive", "key", "rows", "users", "items"),
    [
        ("ml-latest-small", "ml-latest-small", 100_836, 610, 9_742),
        ("ml-100k", "ml-100k", 100_000, 943, 1_682),
        ("ml-1m", "ml-1m", 1_000_209, 6_040, 3_883),
        ("goodbooks-10k", "goodbooks-10k", 981_756, 53_424, 10_000),
        ("hetrec2011-lastfm-2k", "lastfm-2k", 92_834, 1_892, 17_632),
    ],
)
def test_real_archives(archive, key, rows, users, items):
    info = library.add(Source(REAL / f"{archive}.zip"))
    assert (info.name, info.cleaning[0].rows, info.cleaning[0].users) == (key, rows, users)
    assert any(note.startswith(f"{items:,} items are listed") for note in info.notes)
    dataset = library.load(key)
    kept = filter_steps(dataset, OnePassFilters(**vars(info.filters)))[-1]
    assert kept.users > users / 4
    if key == "ml-1m":
        assert (kept.rows, kept.users, kept.items) == (543_332, 4_388, 3_265)
        assert list(dataset.user_attributes.iloc[0]) == ["F", "1", "10", "48067"]


@needs_real_files
def test_real_taste_profile_excerpts(tmp_path, write):
    with zipfile.ZipFile(REAL / "taste-profile-samples.zip") as archive:
        plays, genres = (
            Path(archive.extract(name, tmp_path)) for name in ("triplets_excerpt.txt", "msd_tagtraum_cd1.cls")
        )
        tracks = b"".join(archive.read(name) for name in archive.namelist() if "tracks" in name)
    info = library.add(Source(plays, genres, tracks=write("tracks.txt", tracks)))
    assert (info.feedback, len(without_unclassed(library.load(info.name)).ratings)) == ("plays", 306)


def test_a_song_takes_the_genres_of_its_first_track_that_has_any(write):
    plays = write("train_triplets.txt.zip", zipped({"train_triplets.txt": "u\tS1\t3\nu\tS2\t1\n"}))
    genres = write("cd2.cls", "# a comment\nT3\tJazz\nT2\tRock\tNew Age\n")
    tracks = "".join(f'{track}<SEP>S1<SEP>"Weird Al<SEP>{track}\n' for track in ("T1", "T2", "T3"))
    dataset = library.load(library.add(Source(plays, genres, tracks=write("tracks.txt", tracks))).name)
    assert (dataset.info.name, dataset.info.filters) == ("taste-profile", Filters(3, 30, 3))
    assert classes_of(dataset) == {"S1": ["New Age", "Rock"], "S2": []}
    assert list(dataset.titles) == ['"Weird Al – T2', "S2"]


@pytest.mark.parametrize(
    ("folder", "key", "encoding"), [("ml-1m", "ml-1m", "latin-1"), ("ml-10M100K", "ml-10m", "utf-8")]
)
def test_movielens_dat_files(write, folder, key, encoding):
    movies = "1::Léon: The Professional::Crime\n".encode(encoding)
    archive = zipped({f"{folder}/ratings.dat": "1::1::3.5::9\n", f"{folder}/movies.dat": movies})
    dataset = library.load(library.add(Source(write("download (1).zip", archive))).name)
    assert (dataset.info.name, list(dataset.titles)) == (key, ["Léon: The Professional"])


def test_a_key_is_only_for_the_data_as_published(write):
    archive = write("ml-20m.zip", movielens_archive())
    altered = library.add(Source(archive, write("countries.csv", "movieId,country\n2,France\n")))
    assert (altered.name, library.load(altered.name).class_names) == ("ml-20m-2", ("France",))
    assert library.add(Source(archive)).name == "ml-20m"


def test_an_archive_keeps_its_terms_under_any_name(write, cli):
    archive = write("download.zip", movielens_archive("ml-32m"))
    output = cli("datasets", "add", "--ratings", archive, "--name", "films", "--time-column", "")[1]
    assert ("Redistribution only under the same terms" in output, "Cite: F. M. Harper" in output) == (
        True,
        True,
    )
    assert entry_of(library.info("films")).title == "MovieLens 32M"


def test_another_archive_is_not_taken_for_the_one_that_was_chosen(write, cli):
    archive = write("ml-20m.zip", movielens_archive("ml-latest-small"))
    code, _, message = cli("datasets", "add", "ml-20m", "--ratings", archive)
    assert (code, "not MovieLens 20M: they are MovieLens latest-small" in message) == (2, True)
    assert cli("datasets", "add", "ml-latest-small", "--ratings", archive)[1].startswith(
        "ml-latest-small is ready"
    )


@pytest.mark.parametrize("order", [1, -1])
def test_samples_in_an_archive_do_not_stand_for_its_data(write, order):
    files = {f"books/{name}": content for name, content in GOODBOOKS.items()}
    files["books/samples/ratings.csv"] = "user_id,book_id,rating\n1,1,1\n"
    archive = write("master.zip", zipped(dict(list(files.items())[::order])))
    assert triples(library.load(library.add(Source(archive)).name)) == [("9", "1", 5)]


def test_the_current_goodbooks_edition(write):
    dataset = library.load(library.add(Source(write("master.zip", zipped(GOODBOOKS)))).name)
    assert triples(dataset) == [("9", "1", 5)]
    assert classes_of(dataset) == {"1": ["Classics", "Science Fiction"]}
