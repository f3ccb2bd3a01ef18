import pytest

from calibcore.storage import sealing
from calibcore.storage.store import Store


@pytest.fixture
def store(tmp_path):
    parts = Store(tmp_path)
    parts.write_meta("early", early=1)
    return parts


@pytest.mark.parametrize("commits_early", [False, True])
def test_parts_from_before_and_within_the_block_are_sealed_once_each(store, monkeypatch, commits_early):
    if commits_early:
        monkeypatch.setattr(sealing, "_COMMIT_EARLY_FROM", 0)
    shares = []
    with sealing.sealing(store, shares.append):
        store.write_meta("late", late=2)
        assert not store.is_sealed
    assert (store.is_sealed, store.parts.exists(), sum(shares)) == (True, False, pytest.approx(1))
    assert store.frame("meta").to_numpy().tolist() == [["early", "1"], ["late", "2"]]


def test_a_block_that_fails_leaves_only_the_parts(store, monkeypatch):
    monkeypatch.setattr(sealing, "_COMMIT_EARLY_FROM", 0)
    with pytest.raises(KeyboardInterrupt), sealing.sealing(store, lambda _: None):
        raise KeyboardInterrupt
    assert list(store.file.parent.iterdir()) == [store.parts]
    assert store.rows("meta").num_rows == 1


def test_a_file_that_takes_anothers_place_is_read_anew(store):
    for value in (2, 3):
        store.file.unlink(missing_ok=True)
        store.write_meta("late", late=value)
        with sealing.sealing(store, lambda _: None):
            pass
        assert Store(store.file.parent).frame("meta", name="late")["value"].tolist() == [str(value)]
