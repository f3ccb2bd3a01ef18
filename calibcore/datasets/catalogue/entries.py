"""The public datasets that calibcore knows by name."""

from dataclasses import dataclass

from calibcore.datasets.defaults import PAPER_PLAYS, PAPER_RATINGS
from calibcore.datasets.model import DatasetInfo, Feedback, Filters


@dataclass(frozen=True)
class Download:
    """One of a publisher's files, with its checksum if that is fixed."""

    url: str
    md5: str | None = None  # None where the file changes, or no checksum is published


@dataclass(frozen=True)
class Entry:
    """A public dataset: its terms, its default filters and its files."""

    title: str
    licence: str
    citation: str
    feedback: Feedback
    filters: Filters
    downloads: tuple[Download, ...]  # none for the bundled dataset


BUNDLED = "ml-small"
GROUPLENS = "https://files.grouplens.org/datasets"
MILLION_SONGS = "http://millionsongdataset.com/sites/default/files"
GOODBOOKS = "https://raw.githubusercontent.com/zygmuntz/goodbooks-10k/master"


def _movielens(title: str, key: str | None, md5: str | None = None, may_share: bool = False) -> Entry:
    sharing = (
        "Redistribution only under the same terms" if may_share else "No redistribution without permission"
    )
    return Entry(
        f"MovieLens {title}",
        f"GroupLens’s terms: for research, with a citation. No commercial use without permission. {sharing}.",
        "F. M. Harper and J. A. Konstan. The MovieLens Datasets: History and Context. ACM TiiS 5(4), 2015.",
        "ratings",
        PAPER_RATINGS,
        (Download(f"{GROUPLENS}/movielens/{key}.zip", md5),) if key else (),
    )


CATALOGUE: dict[str, Entry] = {
    BUNDLED: _movielens("small (2016, bundled)", None, may_share=True),
    "ml-100k": _movielens("100K", "ml-100k", "0e33842e24a9c977be4e0107933c0723"),
    "ml-1m": _movielens("1M", "ml-1m", "c4d9eecfca2ab87c1945afe126590906"),
    "ml-10m": _movielens("10M", "ml-10m", "ce571fd55effeba0271552578f2648bd"),
    "ml-latest-small": _movielens("latest-small", "ml-latest-small", may_share=True),
    "ml-20m": _movielens("20M", "ml-20m", "cd245b17a1ae2cc31bb14903e1204af3"),
    "ml-25m": _movielens("25M", "ml-25m", "6b51fb2759a8657d3bfcbfc42b592ada"),
    "ml-32m": _movielens("32M", "ml-32m", "d472be332d4daa821edc399621853b57", may_share=True),
    "taste-profile": Entry(
        "Taste Profile with Tagtraum genres",
        "For research and non-commercial use: see the terms at millionsongdataset.com and tagtraum.com.",
        "T. Bertin-Mahieux, D. Ellis, B. Whitman and P. Lamere. The Million Song Dataset. ISMIR 2011. "
        "H. Schreiber. Improving Genre Annotations for the Million Song Dataset. ISMIR 2015.",
        "plays",
        PAPER_PLAYS,
        (
            Download(f"{MILLION_SONGS}/challenge/train_triplets.txt.zip"),
            Download("https://www.tagtraum.com/genres/msd_tagtraum_cd2.cls.zip"),
            Download(f"{MILLION_SONGS}/AdditionalFiles/unique_tracks.txt"),
        ),
    ),
    "lastfm-2k": Entry(
        "Last.fm 2k (HetRec 2011)",
        "For non-commercial use, with credit to Last.fm. Commercial use needs Last.fm’s permission.",
        "I. Cantador, P. Brusilovsky and T. Kuflik. 2nd Workshop on Information Heterogeneity and Fusion in "
        "Recommender Systems (HetRec 2011). RecSys 2011.",
        "plays",
        PAPER_PLAYS,
        (Download(f"{GROUPLENS}/hetrec2011/hetrec2011-lastfm-2k.zip", "296d61afe4e8632b173fc2dd3be20ce2"),),
    ),
    "goodbooks-10k": Entry(
        "goodbooks-10k",
        "Creative Commons Attribution-ShareAlike 4.0.",
        "Z. Zając. Goodbooks-10k: a new dataset for book recommendations. FastML, 2017.",
        "ratings",
        Filters(4, 10, 3),
        tuple(Download(f"{GOODBOOKS}/{name}.csv") for name in ("ratings", "books", "book_tags", "tags")),
    ),
}


def entry_of(info: DatasetInfo) -> Entry | None:
    """Whose licence and citation a dataset has, whatever it is called."""
    return CATALOGUE.get(info.publisher or info.name)
