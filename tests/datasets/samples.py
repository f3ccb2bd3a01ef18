import io
import tarfile
import zipfile

RATINGS = """user,item,rating,timestamp
ann,007,4.5,2024-01-31 10:00:00
ann,NA,3,2024-02-01 11:30:00
bob,7,2.5,2024-03-15 00:00:00
bob,12345678901234567890,5,2023-12-24 18:00:00
"""
ITEMS = """item,title,genres
007,Amélie,Comedy|Romance
7,"Señor Müller, the “second”",Drama
NA,Léon,Crime|Drama
12345678901234567890,1984,Drama
"""
GOODBOOKS = {
    "ratings.csv": "user_id,book_id,rating\n9,1,5\n",
    "books.csv": "book_id,goodreads_book_id,title,authors,language_code\n1,77,Dune,Herbert,eng\n",
    "tags.csv": "tag_id,tag_name\n0,to-read\n1,sci-fi\n2,science-fiction\n3,poetry\n4,classics\n",
    "book_tags.csv": "goodreads_book_id,tag_id,count\n77,0,900\n77,1,50\n77,2,50\n77,3,19\n77,4,20\n",
}


def triples(dataset, rows=None):
    rows = rows or dataset.ratings
    return list(zip(dataset.user_ids[rows.user], dataset.item_ids[rows.item], rows.rating, strict=True))


def classes_of(dataset):
    return {
        item: [dataset.class_names[index] for index in dataset.item_classes.row(row)[0]]
        for row, item in enumerate(dataset.item_ids)
    }


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content.encode())
            archive.addfile(member, io.BytesIO(content.encode()))
    return buffer.getvalue()


def movielens_archive(folder="ml-20m"):
    return zipped(
        {
            f"{folder}/ratings.csv": "userId,movieId,rating,timestamp\n1,1,4.0,96498\n1,2,3.5,96499\n",
            f"{folder}/movies.csv": "movieId,title,genres\n1,Up,IMAX|Comedy\n2,Down,(no genres listed)\n",
            f"{folder}/tags.csv": "userId,movieId,tag,timestamp\n1,1,fun,964982703\n",
        }
    )
