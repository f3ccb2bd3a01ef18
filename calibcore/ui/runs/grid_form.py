"""The form of a new run. A setting's place in it follows from what the setting affects."""

import streamlit as st

from calibcore.calibration.lambdas import PERSONAL_LAMBDAS
from calibcore.errors import InputError
from calibcore.experiment.settings import Method
from calibcore.metrics.registry import EXTRA
from calibcore.rerankers.registry import RERANKERS
from calibcore.ui.runs.own_model_form import show_own_models
from calibcore.ui.state.data import steps_of
from calibcore.ui.state.drafts.fields import Field
from calibcore.ui.state.drafts.files import GivenFile
from calibcore.ui.state.drafts.run_review import RunReview
from calibcore.ui.state.drafts.run_settings import DECLARED, SEVERAL
from calibcore.ui.widgets.fields import pills, show_field, show_in_rows
from calibcore.ui.widgets.files import show_file_fields
from calibcore.ui.widgets.showing import show_table
from calibcore.ui.widgets.terms import definitions
from calibcore.ui.widgets.text import plain

_DATA = "Filters and splits"
_LISTS = "Lists and calibration"
_METHOD = "Method"
_PARAMETERS = "Hyper-parameters and tuning"
_ANSWER = "What to deploy"
_BY_EFFECT = {"data": _DATA, "split": _DATA, "hits": _DATA, "answer": _ANSWER}
_BY_NAME = {"sample": _DATA, "tuning": _PARAMETERS} | dict.fromkeys(Method.model_fields, _METHOD)


def _fields_under(title: str, review: RunReview) -> list[Field]:
    return [
        review.fields[name]
        for name, setting in DECLARED.items()
        if name in review.fields
        and name not in ("dataset", "preset", *SEVERAL)
        and _BY_NAME.get(name, _BY_EFFECT.get(setting.affects, _LISTS)) == title
    ]


def show_grid_form(review: RunReview) -> None:
    """Draw all of the form below its choice of a dataset and a preset."""
    _show_systems(review)
    with st.container(gap="xsmall"):
        _show_details(review)


def _show_details(review: RunReview) -> None:
    with st.expander(_DATA, icon=":material/filter_alt:"):
        _show_data(review)
    with st.expander(_LISTS, icon=":material/tune:"):
        fields = _fields_under(_LISTS, review)
        show_in_rows(one for one in fields if not isinstance(one.value, GivenFile))
        show_file_fields(*(one for one in fields if isinstance(one.value, GivenFile)))
    with st.expander(_METHOD, icon=":material/science:"):
        show_in_rows(_fields_under(_METHOD, review))
        st.caption("The preset sets these, until you choose another value. Each is stored with the run.")
    with st.expander(_PARAMETERS, icon=":material/settings:"):
        show_in_rows(_fields_under(_PARAMETERS, review))
        _show_parameters(review)
    with st.expander(_ANSWER, icon=":material/flag:"):
        show_in_rows(_fields_under(_ANSWER, review), a_row=3)
    with st.expander("Your own model", icon=":material/upload_file:"):
        show_own_models(review, can_hand_out=not any(one.mistake for one in _fields_under(_DATA, review)))


def _show_systems(review: RunReview) -> None:
    fields = review.fields
    show_field(fields["recommenders"], pills)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        show_field(fields["tradeoffs"], pills, width="content")
        with st.popover("What each re-ranker does", type="tertiary", icon=":material/help:"):
            st.markdown("\n\n".join(f"**{name}** {one.help}" for name, one in RERANKERS.items()))
    fields["metrics"].help = definitions(*(metric.label for metric in EXTRA.values()))
    fields[
        "weights"
    ].help = f"{fields['weights'].help} Type any other value to add it.\n\n{definitions(*PERSONAL_LAMBDAS)}"
    with st.container(horizontal=True, gap="medium"):
        show_field(fields["divergences"], pills, width="content")
        show_field(fields["metrics"], pills, width="content")
    show_field(fields["weights"])


def _show_data(review: RunReview) -> None:
    show_in_rows(_fields_under(_DATA, review))
    if review.hand_out:
        st.caption(plain(f"The filters and splits are those of the hand-out {review.hand_out}."))
    if review.info and review.info.has_test:
        st.caption("This dataset has its own test set, so no other is held out, and no other filter applies.")
    if review.info:
        grid = review.settled
        try:
            show_table(steps_of(review.info, grid.filters, grid.method.unclassed == "drop"), height="content")
        except (InputError, OSError):
            st.caption("The dataset cannot be read.")


def _show_parameters(review: RunReview) -> None:
    if not review.parameters:
        return
    labels = [review.label_of(setting, name) for setting, name in review.parameters]
    tabs = st.tabs([plain(label) for label in labels], key="parameter-tabs")
    for ((setting, name), fields), label, tab in zip(review.parameters.items(), labels, tabs, strict=True):
        with tab:
            show_in_rows(fields, a_row=5)
            if setting == "tradeoffs" and review.runs_as[name] != name:
                st.caption(plain(f"With these values it is called {review.runs_as[name]} in the results."))
            st.button(
                "Enter it again, with other values",
                key=f"again/{setting}/{name}",
                type="tertiary",
                icon=":material/add:",
                on_click=review.draft.enter_again,
                args=[setting, review.fields[setting].value, name, label],
            )
