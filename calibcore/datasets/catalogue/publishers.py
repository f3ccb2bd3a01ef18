"""The catalogue's files as their publishers lay them out, turned into ordinary tables."""

from dataclasses import dataclass

import pandas as pd

from calibcore.datasets.catalogue import tags
from calibcore.datasets.catalogue.entries import CATALOGUE
from calibcore.datasets.source import Source
from calibcore.errors import InputError
from calibcore.io.delimited import Dialect, text_table
from calibcore.io.files import File
from calibcore.io.opening import files_of
from calibcore.io.tables import Table, from_frame

RATINGS = ("user", "item", "rating", "timestamp")
PLAYS = ("user", "item", "plays")
TABS = Dialect("utf_8", "\t")
CSV = Dialect("utf_8_sig", ",", is_quoted=True)
ML_100K_GENRES = (
    "Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror Musical "
    "Mystery Romance Sci-Fi Thriller War Western"
)
USER_FILES = {
    "u.user": (Dialect("latin_1", "|"), ("user", "age", "gender", "occupation", "zip")),
    "users.dat": (Dialect("latin_1", "::"), ("user", "gender", "age", "occupation", "zip")),
}

Files = dict[str, File]


@dataclass(frozen=True)
class Tables:
    """The opened tables of a dataset. `key` names its catalogue entry, if it is one."""

    ratings: Table
    items: Table  # the ratings table again, where one file holds both
    users: Table | None = None
    key: str | None = None  # in the catalogue
    notes: tuple[str, ...] = ()
    has_own_items: bool = False  # the user's items file replaces the publisher's
    is_published: bool = False  # so its ids are known to belong together, however few match


def recognise(source: Source, of_ratings: list[File], of_items: list[File]) -> Tables | None:
    """Given the files of the source's ratings and items."""
    if source.tracks is not None:
        return _taste_profile([of_ratings, of_items, files_of(source.tracks, "tracks")])
    own = _by_name(of_ratings)
    files = own | _by_name(of_items)
    if files.keys() >= {"u.data", "u.item"}:
        return _movielens_100k(files)
    if files.keys() >= {"ratings.dat", "movies.dat"} and (key := _key(files["ratings.dat"])) in (
        "ml-1m",
        "ml-10m",
    ):
        return _movielens_dat(files, str(key))
    for names in (("ratings.csv", "movies.csv"), ("ratings.dat", "movies.dat")):
        if own.keys() >= set(names):  # other publishers copy this layout, so only the folder gives a key
            ratings, movies = (text_table(own[name], source.header) for name in names)
            return Tables(ratings, movies, key=_key(own[names[0]]))
    if files.keys() >= {"user_artists.dat", "artists.dat", "user_taggedartists.dat", "tags.dat"}:
        return _lastfm(files)
    if files.keys() >= {"ratings.csv", "books.csv", "book_tags.csv", "tags.csv"}:
        return _goodbooks(files)
    if len(own) > 1 and any(name.endswith(".cls") for name in own):
        raise InputError(
            f"{of_ratings[0].place.parts[0]} holds Taste Profile files. Unpack it, and give the triplets as "
            "the ratings, Tagtraum's .cls file as the items, and the tracks file too (--tracks)."
        )
    return None


def _by_name(files: list[File]) -> Files:
    """A file stands for its namesakes in folders below it, such as samples. Rivals cancel out."""
    uppermost: dict[str, list[File]] = {}
    for file in sorted(files, key=lambda file: len(file.path.parts)):
        uppermost.setdefault(file.path.name, []).append(file)
    return {
        name: first
        for name, (first, *others) in uppermost.items()
        if all(
            other.path.parent != first.path.parent and other.path.is_relative_to(first.path.parent)
            for other in others
        )
    }


def _key(file: File) -> str | None:
    """The folder inside an archive says what it is, whatever the archive has been renamed to."""
    folders = ("ml-10m" if folder == "ml-10m100k" else folder for folder in reversed(file.path.parts[:-1]))
    return next((folder for folder in folders if folder in CATALOGUE), None)


def user_table(files: list[File]) -> Table | None:
    """MovieLens's file of users, which has no header."""
    for file in files:
        if file.path.name in USER_FILES:
            dialect, columns = USER_FILES[file.path.name]
            table = text_table(file)
            if not table.header.is_present and len(table.columns) == len(columns):
                return text_table(file, dialect=dialect, columns=columns)
    return None


def _movielens_100k(files: Files) -> Tables:
    genres = ML_100K_GENRES.split()
    columns = ("item", "title", "release date", "video date", "url", "unknown", *genres)
    movies = text_table(files["u.item"], dialect=Dialect("latin_1", "|"), columns=columns).text()
    listed = [
        [genre for genre, flag in zip(genres, row, strict=True) if flag == "1"]
        for row in movies[genres].to_numpy()
    ]
    items = from_frame(files["u.item"].name, movies[["item", "title"]].assign(genres=listed))
    ratings = text_table(files["u.data"], dialect=TABS, columns=RATINGS)
    return Tables(ratings, items, user_table(list(files.values())), "ml-100k")


def _movielens_dat(files: Files, key: str) -> Tables:
    dialect = Dialect("latin_1" if key == "ml-1m" else "utf_8", "::")
    ratings = text_table(files["ratings.dat"], dialect=dialect, columns=RATINGS)
    items = text_table(files["movies.dat"], dialect=dialect, columns=("item", "title", "genres"))
    return Tables(ratings, items, user_table(list(files.values())), key)


def _columns(file: File, dialect: Dialect, *names: str) -> pd.DataFrame:
    return _checked(text_table(file, dialect=dialect), *names).text()


def _checked(table: Table, *names: str) -> Table:
    if missing := [name for name in names if name not in table.columns]:
        raise InputError(f"{table.name} lacks its publisher's column “{missing[0]}”. Download it again.")
    return table


def _lastfm(files: Files) -> Tables:
    names = _columns(files["tags.dat"], Dialect("latin_1", "\t"), "tagID", "tagValue").set_index("tagID")
    uses = _columns(files["user_taggedartists.dat"], TABS, "artistID", "tagID")
    genres = tags.genres(uses["artistID"], uses["tagID"].map(names["tagValue"]), 1, tags.MUSIC)
    artists = _columns(files["artists.dat"], TABS, "id", "name")
    items = pd.DataFrame(
        {"item": artists["id"], "title": artists["name"], "genres": artists["id"].map(genres)}
    )
    plays = _checked(text_table(files["user_artists.dat"], dialect=TABS), "userID", "artistID", "weight")
    return Tables(plays, from_frame(files["artists.dat"].name, items), None, "lastfm-2k", (tags.NOTE,))


def _goodbooks(files: Files) -> Tables:
    books = _columns(files["books.csv"], CSV, "book_id", "title", "authors", "language_code")
    item, goodreads = ("book_id", "goodreads_book_id") if "goodreads_book_id" in books else ("id", "book_id")
    names = _columns(files["tags.csv"], CSV, "tag_id", "tag_name").set_index("tag_id")
    uses = _columns(files["book_tags.csv"], CSV, "goodreads_book_id", "tag_id", "count")
    counts = pd.to_numeric(uses["count"], errors="coerce")
    genres = tags.genres(uses["goodreads_book_id"], uses["tag_id"].map(names["tag_name"]), counts, tags.BOOKS)
    items = books[["title", "authors", "language_code"]].assign(
        item=books[item], genres=books[goodreads].map(genres)
    )
    ratings = text_table(files["ratings.csv"], dialect=CSV)
    return Tables(ratings, from_frame(files["books.csv"].name, items), None, "goodbooks-10k", (tags.NOTE,))


def _taste_profile(found: list[list[File]]) -> Tables:
    """Plays name songs and genres name tracks: a song takes the genres of its first track that has any."""
    if list(map(len, found)) != [1, 1, 1]:
        raise InputError("The Taste Profile needs three files: triplets, Tagtraum's genres and the tracks.")
    (triplets,), (genres,), (tracks,) = found
    labels = text_table(genres, dialect=TABS, columns=("track", "majority", "minority")).text()
    columns = ("track", "item", "artist", "title")
    songs = text_table(tracks, dialect=Dialect("utf_8", "<SEP>"), columns=columns).text()
    songs = songs.merge(labels[labels["majority"] != ""], on="track").drop_duplicates("item")
    if songs.empty:
        raise InputError(
            f"No track of {tracks.name} has a genre in {genres.name}. Check that they are not swapped."
        )
    items = songs[["item", "artist"]].assign(
        title=songs["artist"] + " – " + songs["title"], genres=songs["majority"] + "|" + songs["minority"]
    )
    key = "taste-profile" if triplets.path.name == "train_triplets.txt" else None
    return Tables(
        text_table(triplets, dialect=TABS, columns=PLAYS),
        from_frame(tracks.name, items),
        key=key,
        is_published=True,
    )
