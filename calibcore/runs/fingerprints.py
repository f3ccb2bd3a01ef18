"""Short texts that are equal when what they stand for is."""

import hashlib
import inspect
import json
from types import CodeType
from typing import Any

import cloudpickle


def digest(*content: Any) -> str:
    data = content[0] if isinstance(content[0], bytes) else json.dumps(content, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()[:32]


def code_digest(own: Any) -> str:
    """Of a user's function or model, so that a run of an earlier version is not taken for this one's."""
    if inspect.isfunction(own):
        functions, state = [own], [own.__defaults__, *(cell.cell_contents for cell in own.__closure__ or ())]
    else:
        functions = [function for _, function in inspect.getmembers(type(own), inspect.isfunction)]
        state = [type(own).__qualname__, getattr(own, "__dict__", None)]
    return digest(
        [_instructions(function.__code__) for function in functions], digest(cloudpickle.dumps(state))
    )


def _instructions(code: CodeType) -> list[Any]:
    """Without file names and line numbers, which change from one notebook cell to the next."""
    constants = [
        _instructions(one)
        if isinstance(one, CodeType)
        else sorted(map(repr, one))
        if isinstance(one, frozenset)
        else repr(one)
        for one in code.co_consts
    ]
    return [code.co_code.hex(), code.co_names, constants]
