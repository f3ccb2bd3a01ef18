"""What a run's methods return: the analysis's own values, which also know how to show themselves."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

import pandas as pd

from calibcore.analysis import choice, user
from calibcore.analysis.comparison import Comparison
from calibcore.charts.labels import Names
from calibcore.reports import glances
from calibcore.reports.display import Display, Displayed

if TYPE_CHECKING:
    import altair as alt

NOTEBOOK_WIDTH = 720  # of a chart, in pixels


@dataclass(frozen=True, repr=False)
class Deployment(Displayed, choice.Deployment):
    """The configuration to deploy, what it does to the metrics, and how sure that is."""

    names: Names = field(kw_only=True, compare=False)

    def _display(self) -> Display:
        return glances.of_deployment(self, self.names)


@dataclass(frozen=True, repr=False)
class UserView(Displayed, user.UserView):
    """One user's list under a configuration (`after`), against their uncalibrated one (`before`)."""

    title: str
    is_served: bool  # an audit's list, which has no other to stand against
    are_shares: bool  # whether the classes add up to 1

    def _display(self) -> Display:
        return glances.of_user(self, self.title, self.is_served)

    def plot(self) -> "alt.Chart":
        """The User page's chart: the classes of the profile and of the lists."""
        from calibcore.charts.distributions import genre_bars
        from calibcore.charts.images import drawable

        if self.is_served:
            chart = genre_bars(self.genres.drop(columns="before"), self.are_shares, after="Served list")
        else:
            chart = genre_bars(self.genres, self.are_shares)
        return drawable(chart.properties(width=NOTEBOOK_WIDTH))


class Differences(pd.DataFrame):
    """A comparison: a DataFrame that shows itself as the Compare page does, for as long as it is unchanged.

    Whatever is selected or computed from it is a plain DataFrame.
    """

    _metadata: ClassVar[list[str]] = ["_shown"]

    @classmethod
    def of(cls, comparison: Comparison, labels: list[str]) -> "Differences":
        """From a comparison and the names of its contenders."""
        differences = cls(comparison.differences.copy())
        differences._shown = (comparison.differences, glances.of_comparison(comparison, labels))
        return differences

    def _display(self) -> Display | None:
        table, display = getattr(self, "_shown", (None, None))
        return display if table is not None and table.equals(self) else None

    def __repr__(self) -> str:
        display = self._display()
        return display.text() if display else super().__repr__()

    def _repr_html_(self) -> str | None:
        display = self._display()
        return display.html() if display else super()._repr_html_()
