"""Taking a recommender's candidates from an earlier run, in place of fitting it."""

from calibcore.engine.stages.fit import count_trials
from calibcore.engine.stages.split import write_fit
from calibcore.experiment.entries import Recommender
from calibcore.recommenders.candidates import Fit, tie_warning
from calibcore.storage.manifest import Manifest
from calibcore.storage.reuse import EarlierRuns, columns_of
from calibcore.storage.store import Store, part_name, ragged


def reuse_fit(
    earlier: EarlierRuns, store: Store, manifest: Manifest, split: int, recommender: Recommender
) -> bool:
    """Store what fitting it would store. Returns whether an earlier run had that."""
    grid = manifest.grid
    name = recommender.name
    part = part_name(split, grid.names.index(name))
    for tables in earlier.stored_fits(manifest, grid, split, name):
        if tables["trials"].num_rows != count_trials(grid, recommender):
            continue
        store.discard("trials", part)
        if tables["trials"].num_rows:
            store.write("trials", part, **columns_of(tables["trials"]) | {"recommender": name})
        [stored] = tables["fits"].to_pylist()
        fit = Fit(None, stored["warning"])
        if not stored["failed"]:
            candidates = ragged(tables["candidates"], "items", "scores")
            candidates = candidates.where(candidates.places < grid.depth)
            # What was said of the top scores was said of the other run's list size.
            lasting = [one for one in stored["warning"].split("; ") if "of top scores" not in one]
            fit = Fit(
                candidates, "; ".join(filter(None, [tie_warning(candidates, grid.list_size), *lasting]))
            )
        users = tables["candidates"]["user_key"].to_numpy()
        write_fit(store, grid, split, name, users, fit, stored["parameters"], stored["note"])
        return True
    return False
