"""One user's genres and lists, before and after calibration."""

from calibcore.analysis.user import inspect_user
from calibcore.charts.distributions import genre_bars
from calibcore.ui import url, user_view
from calibcore.ui.current import open_results, run_footer
from calibcore.ui.showing import show_chart

results = open_results("User", "This page shows what calibration does to one user's list.")
configuration = user_view.pick_configuration(results)
user, split = user_view.pick_user(results, configuration)
view = inspect_user(results, user, configuration, split)

user_view.show_metrics(view)
show_chart(genre_bars(view.genres, are_shares=not results.grid.rules.per_class), "user-genres")
user_view.show_lists(view)

more = url.sections(["Why each item won", "History", "All users"], "more")
if more == "History":
    user_view.show_history(view)
elif more == "All users":
    user_view.show_all_users(results, configuration, split, user)
else:
    user_view.show_reasons(view)
run_footer(results)
