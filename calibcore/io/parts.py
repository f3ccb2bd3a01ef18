"""One table in many files: a database's part files, perhaps partitioned, or a file for each day."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from urllib.parse import unquote

import pyarrow as pa

from calibcore.errors import InputError
from calibcore.io.files import File
from calibcore.io.tables import Block, Table

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def grouped(files: list[File]) -> list[list[File]]:
    """Files are parts of one table if their paths differ only in numbers, hashes and partitions' values."""
    groups: dict[str, list[File]] = {}
    for file in files:
        path = "/".join(file.path.parts[1:])
        pattern = (
            re.sub(r"=[^/]*/|(?<![a-z])[0-9a-f]+(?![a-z])|\d+", "#", path)
            if re.search(r"[\d=]", path)
            else path
        )
        groups.setdefault(re.sub(r"#[-#_.]*", "#", pattern), []).append(file)
    return list(groups.values())


def _partitions(file: File) -> dict[str, str]:
    folders = (folder.partition("=") for folder in file.place.parts[1:-1] if "=" in folder)
    return {unquote(name): "" if value == _NO_VALUE else unquote(value) for name, _, value in folders}


def joined(
    files: list[File], open_part: Callable[[File, bool | None], Table], has_header: bool | None
) -> Table:
    """A folder such as `day=2024-01-31` adds a column. Parts after the first are opened as they are read."""
    files = [file for file in files if file.size] or files
    for file in files:
        first = open_part(file, has_header)
        if len(first.sample):
            break
    added = [name for name in _partitions(files[0]) if name not in first.columns]
    if len(files) == 1 and not added:
        return first
    columns = (*first.columns, *added)

    def blocks(positions: list[int]) -> Iterator[Block]:
        stored = [columns[at] for at in positions if columns[at] not in added] or [columns[0]]
        for file in files:
            part = open_part(file, first.header.is_present)
            if sorted(part.columns) != sorted(first.columns):
                raise InputError(
                    f"{part.name} has the columns {', '.join(part.columns)}, and {first.name} has "
                    f"{', '.join(first.columns)}. Give every part the same header, or move that file away."
                )
            for arrays, place in part.blocks([part.columns.index(name) for name in stored]):
                found = dict(zip(stored, arrays, strict=True))
                found |= {name: pa.repeat(_partitions(file).get(name, ""), len(arrays[0])) for name in added}
                yield [found[columns[at]] for at in positions], place

    name = str(files[0].place.parts[0])
    note = f"{name}: {len(files):,} files were read as one table, from {files[0].title} to {files[-1].title}."
    header = replace(first.header, columns=columns, notes=(*first.header.notes, note))
    sample = first.sample.assign(**{name: _partitions(files[0])[name] for name in added})
    return Table(name, header, sample, blocks, files[0].title)
