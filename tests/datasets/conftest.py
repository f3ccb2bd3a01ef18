import pytest


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def imported(write):
    """Import a ratings file and an items file, given as text or as paths, and load the result."""
    from calibcore.datasets import library
    from calibcore.datasets.source import Source
    from tests.datasets.samples import ITEMS, RATINGS

    def import_files(ratings=RATINGS, items=ITEMS, test=None, users=None, **options):
        given = {"ratings": ratings, "items": items, "test": test, "users": users}
        paths = {
            role: write(f"{role}.csv", content) if isinstance(content, str | bytes) else content
            for role, content in given.items()
        }
        return library.load(library.add(Source(**paths, **options)).name)

    return import_files
