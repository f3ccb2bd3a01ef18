import numpy as np
import pytest

from calibcore.metrics.names import USER_FLAGS, USER_METRICS
from calibcore.storage import sealing
from calibcore.storage.store import Store, lists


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


def test_parts_that_are_handed_over_within_the_block_are_sealed_once_each(store):
    with sealing.sealing(store, lambda _: None) as copy_parts:
        store.write_meta("middle", middle=2)
        copy_parts()
        copy_parts()
        store.write_meta("late", late=3)
    assert store.frame("meta")["name"].tolist() == ["early", "middle", "late"]


def test_parts_that_fill_no_whole_row_group_are_stored_once(store):
    """DuckDB would merge such groups as it commits, and leave the first copy's room in the file."""
    n_rows = 170_000
    random = np.random.default_rng(0)
    for part in range(6):
        columns = {name: random.random(n_rows, np.float32) for name in (*USER_METRICS, *USER_FLAGS)}
        store.write("deployed_metrics", str(part), split=1, user_key=np.arange(n_rows), **columns)
    with sealing.sealing(store, lambda _: None):
        pass
    assert store.rows("deployed_metrics", "split").num_rows == 6 * n_rows
    assert store.file.stat().st_size < 1.3 * 6 * n_rows * 4 * len(columns)


@pytest.mark.parametrize("where", [{}, {"split": 2}, {"split": 1, "recommender": "b"}, {"user_key": 7}])
def test_small_parts_large_parts_and_the_file_give_the_same_rows(store, monkeypatch, where):
    for split, name in ((1, "a"), (1, "b"), (2, "a")):
        offered = {"items": lists([0, 2, 3], [5, 4, split]), "scores": lists([0, 2, 3], [0.5, 0.25, 1.0])}
        store.write("candidates", f"{split}{name}", split=split, recommender=name, user_key=[0, 1], **offered)

    def read():
        return store.rows("candidates", "items", "recommender", **where).to_pylist()

    of_small_parts = read()
    assert len(of_small_parts) == {(): 6, ("user_key",): 0}.get(tuple(where), 2)
    monkeypatch.setattr("calibcore.storage.store._SMALL_BYTES", 0)
    assert read() == of_small_parts
    with sealing.sealing(store, lambda _: None):
        pass
    assert read() == of_small_parts
