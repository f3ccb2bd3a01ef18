"""Genres from free-text tags, most of which ("to-read", "seen live") are no genre."""

import pandas as pd

SMALLEST_SHARE = 0.2  # of the uses of the item's most used genre
MOST_GENRES = 4
NOTE = "Genres come from the tags that match calibcore's own list of genres; they are not the publisher's."

# Each genre, and the tags besides its own name that count for it.
MUSIC = {
    "Alternative": "alternative rock, grunge, britpop, shoegaze",
    "Ambient": "chillout, new age, downtempo",
    "Blues": "blues rock",
    "Classical": "opera, baroque",
    "Country": "americana, bluegrass",
    "Dance": "house, trance, techno, disco",
    "Electronic": "electronica, electro, idm, synthpop, trip-hop, drum and bass, dubstep",
    "Experimental": "avant-garde, noise",
    "Folk": "singer-songwriter, folk rock",
    "Hip-Hop": "rap",
    "Indie": "indie rock, indie pop",
    "Industrial": "ebm",
    "Jazz": "acid jazz, smooth jazz",
    "Latin": "mpb, bossa nova, salsa",
    "Metal": "heavy metal, death metal, black metal, thrash metal, power metal, doom metal, gothic metal, "
    "progressive metal, melodic death metal, symphonic metal, nu metal, metalcore",
    "New Wave": "post-punk, darkwave",
    "Pop": "pop rock, j-pop, k-pop, electropop",
    "Punk": "punk rock, pop punk, hardcore, post-hardcore, emo",
    "Reggae": "ska, dub",
    "Rock": "classic rock, hard rock, progressive rock, psychedelic rock, post-rock, j-rock",
    "Soul": "rnb, r&b, funk",
    "Soundtrack": "",
}
BOOKS = {
    "Biography": "memoir, memoirs, autobiography",
    "Business": "economics",
    "Children": "childrens, children-s, children-s-books, picture-books",
    "Classics": "classic",
    "Comics": "graphic-novels, graphic-novel, manga",
    "Contemporary": "",
    "Cooking": "cookbooks",
    "Crime": "",
    "Fantasy": "urban-fantasy",
    "Historical Fiction": "",
    "History": "",
    "Horror": "",
    "Humor": "humour",
    "Mystery": "mysteries",
    "Paranormal": "",
    "Philosophy": "",
    "Poetry": "",
    "Psychology": "",
    "Religion": "christian, spirituality",
    "Romance": "chick-lit",
    "Science": "",
    "Science Fiction": "sci-fi, dystopia, dystopian",
    "Self-Help": "",
    "Thriller": "suspense",
    "Travel": "",
    "Young Adult": "ya",
}


def genres(items: pd.Series, tags: pd.Series, counts: pd.Series | int, known: dict[str, str]) -> pd.Series:
    """Each item's most used genres, joined by |."""
    genre_of = {
        tag.strip().lower().replace("-", " "): genre
        for genre, others in known.items()
        for tag in [genre, *others.split(",")]
        if tag
    }
    genre = tags.str.lower().str.replace("-", " ").map(genre_of)
    uses = pd.DataFrame({"item": items, "genre": genre, "count": counts})
    uses = uses.groupby(["item", "genre"], as_index=False).sum()
    uses = uses[uses["count"] >= SMALLEST_SHARE * uses.groupby("item")["count"].transform("max")]
    top = uses.sort_values("count", ascending=False, kind="stable").groupby("item").head(MOST_GENRES)
    return top.groupby("item")["genre"].agg("|".join)
