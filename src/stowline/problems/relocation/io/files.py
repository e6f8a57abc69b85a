"""Reading a bay from a file of any supported format, or from data in memory."""

import dataclasses
from pathlib import Path
from typing import Any

from stowline.core.errors import InputError
from stowline.io.files import stem
from stowline.io.tables import Document
from stowline.problems.relocation.instance import Bay
from stowline.problems.relocation.io import benchmarks, container_table
from stowline.problems.relocation.io.options import RelocationOptions


def read(path: Path, options: RelocationOptions) -> list[Bay]:
    """Return the one instance in a Caserta file, a Lee file or a table."""
    document = Document(path, options)
    lines = benchmarks.split_lines(document.text)
    try:
        if benchmarks.is_caserta(lines):
            return [benchmarks.read_caserta(lines, options, path)]
        if benchmarks.is_lee(lines):
            return [benchmarks.read_lee(lines, options, path)]
        return [container_table.read(document, stem(path), options.max_tiers, options.stacks)]
    except InputError as error:
        raise error.within(path) from None


def convert(data: Any, options: RelocationOptions) -> Bay:
    """Return the bay in a data frame, a list of stacks or a `Bay`, with the options applied."""
    if hasattr(data, "columns"):
        document = Document(data, options)
        return container_table.read(document, "bay", options.max_tiers, options.stacks)
    if isinstance(data, Bay):
        return dataclasses.replace(data, tiers=options.max_tiers) if options.max_tiers else data
    return Bay(options.with_empty_stacks(list(data)), options.max_tiers)
