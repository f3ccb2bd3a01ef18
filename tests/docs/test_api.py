"""The API reference's stubs are executed, and held against the real functions and classes."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, get_origin, get_type_hints

import altair as alt
import pandas as pd
import pytest

import calibcore
from calibcore.api.answers import Deployment, UserView
from calibcore.calibrator.checking import Check
from calibcore.calibrator.requests import Reranked
from calibcore.experiment.configuration import Configuration
from tests.docs.manual import ROOT, snippets

RETURNED = (Check, Configuration, Deployment, Reranked, UserView)
REAL = {name: getattr(calibcore, name) for name in calibcore.__all__}
REAL |= {kind.__name__: kind for kind in RETURNED}
GENERIC = (Any, Callable, Iterable, Iterator, Literal, Mapping, NamedTuple, Path, Self, Sequence)
TYPES = {kind.__name__: kind for kind in GENERIC} | REAL | {"alt": alt, "pd": pd}
TYPES["Given"] = eval(re.search(r"`Given` is `(.+?)`", (ROOT / "docs/api.md").read_text("utf-8"))[1], TYPES)


def documented():
    stubs = {}
    for snippet in snippets("reference"):
        defined = {}  # apart from the other stubs, so that its annotations name the real classes
        exec(snippet.code, dict(TYPES), defined)
        stubs |= defined
    return stubs


def public(kind):
    return {name for name in dir(kind) if not name.startswith("_")}


def methods_of(kind):
    return {name for name in public(kind) & vars(kind).keys() if inspect.isroutine(getattr(kind, name))}


def assert_same_signature(stub, real):
    assert get_type_hints(stub, localns=TYPES) == get_type_hints(real, localns=TYPES), real
    said, true = (inspect.signature(function).parameters.values() for function in (stub, real))
    assert [(one.name, one.kind, one.default) for one in said] == [
        (one.name, one.kind, ... if inspect.isfunction(one.default) else one.default) for one in true
    ], real


def test_every_public_name_is_there():
    assert documented().keys() == REAL.keys()


@pytest.mark.parametrize("name", ["Run", "Study", "Calibrator"])
def test_every_method_and_property_is_there(name):
    stub = documented()[name]
    assert public(REAL[name]) <= public(stub) | get_type_hints(stub).keys()


@pytest.mark.parametrize("name", REAL)
def test_signatures_are_the_real_ones(name):
    stub = documented()[name]
    if inspect.isclass(stub):
        assert issubclass(REAL[name], stub.__base__)
        for method in methods_of(stub):
            assert_same_signature(getattr(stub, method), getattr(REAL[name], method))
    else:
        assert_same_signature(stub, REAL[name])


def test_attributes_have_their_types(base, study):
    # These two set their attributes in `__init__`, so only an instance can tell the types.
    instances = {"Run": base, "Study": study}
    classes = {name: stub for name, stub in documented().items() if inspect.isclass(stub)}
    for name, stub in classes.items():
        for attribute, kind in get_type_hints(stub).items():
            if isinstance(member := getattr(REAL[name], attribute, None), property):
                assert get_type_hints(member.fget)["return"] == kind, (name, attribute)
            elif name in instances:
                assert isinstance(getattr(instances[name], attribute), get_origin(kind) or kind)
            else:
                assert get_type_hints(REAL[name])[attribute] == kind, (name, attribute)
