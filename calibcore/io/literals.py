"""Lists and records that were written into text by JSON, Python, NumPy, R or a database."""

import ast
import csv
import json
import re
import warnings
from contextlib import suppress
from typing import Any

_WRAPPER = r"(?:np\.\w+|numpy\.\w+|array|set|frozenset|list|c)"
_LIST = re.compile(rf"\[.*\]|\{{.*\}}|{_WRAPPER}?\(.*\)", re.DOTALL)
_QUOTED = r"""u?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_PLAIN = rf"(?:{_QUOTED}|[-+.\de]+)"
_WITHOUT_COMMAS = re.compile(rf"\[\s*{_PLAIN}(?:\s+{_PLAIN})+\s*\]")  # as NumPy prints an array


class _Unwrapped(ast.NodeTransformer):
    """np.str_('a') is 'a', and R's c('a', 'b') a list. Nothing is called."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if not re.fullmatch(_WRAPPER, ast.unparse(node.func)):
            return node
        values = [self.visit(argument) for argument in node.args]
        return values[0] if len(values) == 1 and ast.unparse(node.func) != "c" else ast.List(values)


def literal(text: str) -> Any:
    """The value that JSON or Python would print as `text`; None if there is none."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python remarks on odd escapes
        return ast.literal_eval(_Unwrapped().visit(ast.parse(text.strip(), mode="eval")))
    return None


def as_list(text: str) -> list[Any] | None:
    """What a cell lists, if it is written as a list. A record is a list of one."""
    if not _LIST.fullmatch(text):
        return None
    # Python would run the strings of ['a' 'b'] together.
    value = literal(f"[{', '.join(re.findall(_PLAIN, text))}]" if _WITHOUT_COMMAS.fullmatch(text) else text)
    if isinstance(value, dict):
        return [value] if value else []
    if isinstance(value, list | tuple):
        return list(value)
    if text[0] not in "[{":  # a remark in brackets, such as "(no genres listed)"
        return None
    if isinstance(value, set) and text[0] == "{" and any(isinstance(one, str) for one in value):
        return sorted(value, key=str)
    return split(text[1:-1], ",")  # [Action, Drama], or a database's {Action,"Science Fiction"}


def split(text: str, separator: str) -> list[str]:
    """The parts of a cell. A part may be in quotes, and a new line always begins one."""
    if not separator:
        return [text]
    lines = text.replace(separator, "\x1f").splitlines() if len(separator) > 1 else text.splitlines()
    delimiter = "\x1f" if len(separator) > 1 else separator
    quote = "'" if separator == "," and re.fullmatch("'.*'", text) else '"'
    with suppress(csv.Error):
        rows = csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=True)
        return [part.strip().replace("\x1f", separator) for row in rows for part in row if part.strip()]
    return [part.strip() for line in lines for part in line.split(delimiter) if part.strip()]
