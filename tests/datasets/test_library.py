import argparse
import json
import subprocess
import sys
from dataclasses import replace

import pytest

from calibcore import workspace
from calibcore.cli import datasets as datasets_command
from calibcore.datasets import library, storage
from calibcore.datasets.source import Source
from calibcore.errors import InputError
from tests.datasets.samples import ITEMS, RATINGS


@pytest.fixture
def source(write):
    def make(name="mine.csv", stars="4.5"):
        return Source(write(name, RATINGS.replace("4.5", stars)), write("items.csv", ITEMS))

    return make


def names():
    return [info.name for info in library.installed()]


def test_other_content_never_overwrites(source):
    first = library.add(source())
    for again in (library.add(source("copy.csv")), library.add(source(), "mine")):
        assert replace(again, notes=first.notes) == first
        assert again.notes[0] == "The workspace has this data already, as mine, so nothing was added."
    assert library.add(source(stars="1")).name == library.add(source(stars="1")).name == "mine-2"
    assert library.add(source("ml-1m.csv", "2")).name == "ml-1m-2"
    for taken in ("mine", "ml-small", "ml-20m"):
        with pytest.raises(InputError, match="belongs to other data"):
            library.add(source(stars="3"), taken)
    assert library.info("mine") == first
    assert names() == ["ml-small", "mine", "mine-2", "ml-1m-2"]


def test_a_cleaned_file_has_its_own_counts(source, write):
    dirty = replace(source(), ratings=write("dirty.csv", RATINGS + "cy,7,,2024-01-01\n" * 3))
    assert [library.add(one).cleaning[0].rows for one in (dirty, source(), dirty)] == [7, 4, 7]
    assert [library.info(name).cleaning[0].rows for name in ("dirty", "mine")] == [7, 4]


def test_any_printable_name_stays_inside_the_workspace(source, tmp_path):
    for name in ("../Ü [x]", "../ü [x]"):
        assert library.load(library.add(source(), name).name).info.name == name
    assert len(list(tmp_path.glob("home/datasets/*/info.json"))) == 2


def test_removing(source):
    library.add(source())
    library.remove("mine")
    assert [path.name for path in workspace.folder("datasets").iterdir() if path.is_dir()] == []
    for name, message in (("mine", "no dataset"), ("ml-1m", "calibcore datasets add ml-1m")):
        with pytest.raises(InputError, match=message):
            library.load(name)
    with pytest.raises(InputError, match="cannot be removed"):
        library.remove("ml-small")


def test_a_failed_write_leaves_nothing(source, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(storage.np, "save", full_disk)
    with pytest.raises(OSError, match="No space"):
        library.add(source())
    assert not any(path.is_dir() for path in workspace.folder("datasets").iterdir())


def test_a_newer_or_damaged_dataset_is_refused(source):
    library.add(source())
    (path,) = workspace.folder("datasets").glob("*/info.json")
    (path.parent / "ratings.user.npy").write_bytes(b"")
    with pytest.raises(InputError, match="damaged"):
        library.load("mine")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 3}))
    with pytest.raises(InputError, match=r"format 3.*Upgrade"):
        library.load("mine")
    assert names() == ["ml-small"]


def test_two_processes_add_under_one_name(source):
    code = (
        "import sys; from calibcore.datasets import library; from calibcore.datasets.source import Source\n"
        "from pathlib import Path; library.add(Source(*map(Path, sys.argv[1:])))"
    )
    sources = [source("mine.csv", "1"), source("mine.txt", "2")]
    children = [subprocess.Popen([sys.executable, "-c", code, each.ratings, each.items]) for each in sources]
    assert [child.wait() for child in children] == [0, 0]
    assert {library.load(name).ratings.rating[0] for name in ("mine", "mine-2")} == {1, 2}


def command(*words):
    parser = argparse.ArgumentParser()
    datasets_command.register(parser.add_subparsers())
    args = parser.parse_args(["datasets", *map(str, words)])
    args.handler(args)


def test_the_command_line(source, capsys):
    files = ["--ratings", source().ratings, "--items", source().items]
    command("add", *files, "--name", "films", "--class-column", "title", "--time-column", "")
    assert "films is ready" in capsys.readouterr().out
    assert "Amélie" in library.load("films").class_names
    assert not library.info("films").has_times
    command("list")
    assert "films" in capsys.readouterr().out
    command("remove", "films")
    assert names() == ["ml-small"]
    for words, message in (
        ([], "either"),
        (["ml-1m", *files], "not MovieLens 1M"),
        (files[2:], "needs --ratings"),
    ):
        with pytest.raises(InputError, match=message):
            command("add", *words)
