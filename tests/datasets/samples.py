import io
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


def movielens_archive(folder="ml-20m"):
    return zipped(
        {
            f"{folder}/ratings.csv": "userId,movieId,rating,timestamp\n1,1,4.0,96498\n1,2,3.5,96499\n",
            f"{folder}/movies.csv": "movieId,title,genres\n1,Up,IMAX|Comedy\n2,Down,(no genres listed)\n",
            f"{folder}/tags.csv": "userId,movieId,tag,timestamp\n1,1,fun,964982703\n",
        }
    )
