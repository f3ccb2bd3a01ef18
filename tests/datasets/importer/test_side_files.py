import pytest

from calibcore.datasets.importer import candidates
from calibcore.datasets.importer.side_files import read_configurations, read_user_attributes
from calibcore.errors import InputError


def read_candidates(path):
    return candidates.read_candidates(path).rows


@pytest.mark.parametrize(
    "text",
    [
        "user,item,score\nb,007,4.125\na,NA,-0.5\n",
        "Item ID;User ID;Prediction\n007;b;4,125\nNA;a;-0,5\n",
        "b\t007\t4.125\na\tNA\t-5e-1\n",
    ],
)
def test_candidates_keep_their_order(write, text):
    found = read_candidates(write("model.csv", text))
    assert found.to_dict("list") == {"user": ["b", "a"], "item": ["007", "NA"], "score": [4.125, -0.5]}


def test_scores_keep_every_digit_and_splits_are_whole(write):
    found = read_candidates(write("model.csv", "split,user,item,score\n2,a,b,0.30000000000000004\n"))
    assert (found["score"][0], found["split"][0], found["split"].dtype) == (0.1 + 0.2, 2, "int64")


@pytest.mark.parametrize("row", ["a,b,,1", "a,b,nan,1", "a,b,inf,1", "a,,1,1", "a,b,1,1.5", "a,b,1,0"])
def test_a_bad_candidate_names_its_line(write, row):
    with pytest.raises(InputError, match=r"model\.csv, line 4, column"):
        read_candidates(write("model.csv", f"user,item,score,split\na,c,1,1\n\n{row}\n"))


def test_configurations(write):
    text = "Recommender;Trade-off;Divergence;Weight;MAP;MACE;MRMC\n"
    text += "svd;LIN;KL;0,1;0,2;0,3;1e-5\nsvd;LIN;KL;VAR;0;1;2\n"
    found = read_configurations(write("measured.csv", text))
    assert list(found.iloc[0]) == ["svd", "LIN", "KL", "0.1", 0.2, 0.3, 1e-5]
    assert list(found["weight"]) == ["0.1", "VAR"]
    with pytest.raises(InputError, match="no mrmc column"):
        read_configurations(write("measured.csv", text.replace("MRMC", "other")))


def test_user_attributes(write):
    own = read_user_attributes(write("people.csv", "id,age,country\n007,030,NA\n8,,\n8,,\n"))
    assert own.to_dict("index") == {"007": {"age": "030", "country": "NA"}, "8": {"age": "", "country": ""}}
    movielens = read_user_attributes(write("u.user", "1|24|M|writer|02460\n"))
    assert movielens.loc["1", "gender"] == "M"


def test_spellings_of_one_system_are_one_system(write):
    rows = "".join(f"{system},0.1,0.2,0.3\n" for system in ("svd,LIN,KL", "svd,LIN,KL", "SVD,lin,kl."))
    table = read_configurations(
        write("results.csv", "recommender,tradeoff,divergence,map,mace,mrmc\n" + rows)
    )
    assert table.drop_duplicates().to_numpy().tolist() == [["svd", "LIN", "KL", 0.1, 0.2, 0.3]]


@pytest.mark.parametrize(
    ("ids", "expected"), [("7;1,234", "7;1234"), ("7;1.234.567", "7;1234567"), ("1.10;1.100", "1.10;1.100")]
)
def test_ids_lose_only_a_thousands_format(write, ids, expected):
    rows = "".join(f"ann;{item};5\n" for item in ids.split(";"))
    assert list(read_candidates(write("mine.csv", "user;item;score\n" + rows))["item"]) == expected.split(";")


def test_a_little_chinese_is_not_taken_for_windows_1252(write):
    text = "userId,age,city\n1,20,帮犊观刮\n2,31,Oslo\n3,45,Oslo\n4,20,帮犊观刮\n"
    assert read_user_attributes(write("users.csv", text))["city"].iloc[0] == "帮犊观刮"
