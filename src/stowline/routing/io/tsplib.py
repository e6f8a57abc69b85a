"""TSPLIB's file format (Reinelt 1991), and the TSP and ATSP instances in it.

A file has entries such as `DIMENSION: 52`, and sections of numbers under headings such as
`NODE_COORD_SECTION`. `parse` finds both, also for the formats that extend TSPLIB's.
"""

import dataclasses
import logging
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from stowline.core.errors import InputError
from stowline.io.files import stem
from stowline.io.grids import Line
from stowline.io.tables import Cell, ids, to_number
from stowline.routing.cities import MAX_CITIES, MAX_MATRIX, METRICS, Cities, Rounding

log = logging.getLogger("stowline")

Lines = list[tuple[int, str]]  # Each line has its number in the file, and its text.

_MARKER = re.compile(
    r"^\s*(NODE_COORD_SECTION|EDGE_WEIGHT_SECTION|(DIMENSION|EDGE_WEIGHT_TYPE)\s*:)", re.I | re.M
)
_SECTION = re.compile(r"([A-Z][\w-]*[_-]SECTION)\b\s*:?(.*)", re.IGNORECASE)
# A key ends at a colon or an equals sign. Without either, or before free text, it is one word.
_ENTRIES = (
    re.compile(r"(NAME|COMMENT)(?:\s*[:=]|\s|$)(.*)", re.IGNORECASE),
    re.compile(r"(\d*[A-Z][^:=]*)[:=](.*)", re.IGNORECASE),
    re.compile(r"(\d*[A-Z][\w-]*)(.*)", re.IGNORECASE),
)
KEYS = (
    "NAME", "COMMENT", "TYPE", "DIMENSION", "EDGE_WEIGHT_TYPE", "EDGE_WEIGHT_FORMAT",
    "NODE_COORD_TYPE", "DISPLAY_DATA_TYPE", "SCALE",
)  # fmt: skip
_EXACT = {"EXACT_2D": 2, "EXACT_3D": 3}  # These unrounded metrics have that many coordinates.
_SCALES = (1, 10, 100, 1000, 10_000, 100_000, 1_000_000)
SECTIONS = ("NODE_COORD_SECTION", "EDGE_WEIGHT_SECTION", "DISPLAY_DATA_SECTION")
# Each layout, read row by row, fills the upper or the lower triangle at this offset from the
# diagonal. A triangle by columns is the other triangle by rows.
_TRIANGLES = {
    "UPPER_ROW": (np.triu, 1),
    "LOWER_COL": (np.triu, 1),
    "LOWER_ROW": (np.tril, -1),
    "UPPER_COL": (np.tril, -1),
    "UPPER_DIAG_ROW": (np.triu, 0),
    "LOWER_DIAG_COL": (np.triu, 0),
    "LOWER_DIAG_ROW": (np.tril, 0),
    "UPPER_DIAG_COL": (np.tril, 0),
}


@dataclass
class Document:
    """A file's `KEY: value` entries and its sections, with their line numbers."""

    path: Path
    entries: dict[str, tuple[int, str]] = field(default_factory=dict)
    # A section's first line is whatever follows its heading on the same line.
    sections: dict[str, Lines] = field(default_factory=dict)

    def word(self, key: str, known: Sequence[str], default: str | None = None) -> str:
        """Return an entry's first word, which must be one of `known`."""
        if key not in self.entries:
            if default is None:
                raise InputError(f"{key} is missing", self.path)
            return default
        line, value = self.entries[key]
        word = (value.upper().split() or [""])[0]
        if word not in known:
            cause = f"{key} {value!r} is not supported; these are: {', '.join(known)}"
            raise InputError(cause, self.path, line)
        return word

    def section(self, name: str) -> Lines:
        """Return the lines of a section that the file must have."""
        if name not in self.sections:
            raise InputError(f"{name} is missing", self.path)
        return self.sections[name]


def is_tsplib(text: str) -> bool:
    """Return whether a text has one of TSPLIB's essential keywords near its beginning."""
    return bool(_MARKER.search(text[:20_000]))


def read(text: str, path: Path) -> Cities:
    """Return the cities of a TSP or ATSP file."""
    document = parse(text, path)
    document.word("TYPE", ("TSP", "ATSP"), "TSP")
    for name, lines in document.sections.items():
        if name not in SECTIONS:
            heading_line, _ = lines[0]
            raise InputError(f"{name} is not supported for a TSP", path, heading_line)
    for key, (line, value) in document.entries.items():
        if key in ("SALESMEN", "VEHICLES") and to_number(value) != 1:
            raise InputError(f"{key} is {value}, but a TSP has one tour", path, line)
        if key not in KEYS:
            log.warning("%s, line %d: ignored %s", path, line, key)
    return cities_of(document)


def cities_of(document: Document) -> Cities:
    """Return the places of a document. A SCALE of 100 rounds their distances to hundredths."""
    cities = _unscaled_cities(document)
    if "SCALE" not in document.entries:
        return cities
    line, value = document.entries["SCALE"]
    scale = to_number(value)
    if scale not in _SCALES:
        cause = f"SCALE {value!r} is not a power of ten from 1 to a million"
        raise InputError(cause, document.path, line)
    if cities.matrix is not None:
        return cities  # Its distances are written out, so no rounding has lost anything.
    if cities.metric not in ("euclidean", "EUC_2D", "EUC_3D"):
        raise InputError(f"SCALE does not go with {cities.metric}", document.path, line)
    rounding = Rounding(decimals=round(math.log10(scale)))
    return dataclasses.replace(cities, metric="euclidean", rounding=rounding)


def _unscaled_cities(document: Document) -> Cities:
    path = document.path
    kinds = ["EXPLICIT", *(name for name in METRICS if name.isupper()), *_EXACT]
    metric = document.word("EDGE_WEIGHT_TYPE", kinds)
    size = dimension(document, MAX_MATRIX if metric == "EXPLICIT" else MAX_CITIES)
    _, given_name = document.entries.get("NAME", (0, ""))
    name = given_name.removesuffix(".tsp") or stem(path)
    if metric in _EXACT:
        nodes, points = nodes_of(document, "NODE_COORD_SECTION", size, _EXACT[metric])
        return Cities(points, ids=nodes, name=name)
    if metric != "EXPLICIT":
        nodes, points = nodes_of(document, "NODE_COORD_SECTION", size, METRICS[metric])
        return Cities(points, metric=metric, ids=nodes, name=name)
    drawn = _display_points(document, size)
    return Cities(drawn, _matrix(document, size), ids=range(1, size + 1), name=name)


def _display_points(document: Document, size: int) -> np.ndarray | None:
    """Return any coordinates that come with a matrix. They only serve pictures."""
    for name in ("DISPLAY_DATA_SECTION", "NODE_COORD_SECTION"):
        if name in document.sections:
            _, points = nodes_of(document, name, size, 2)
            return points
    return None


def tour_text(name: str, cost: float, nodes: Sequence[int]) -> str:
    """Return the text of a `.tour` file."""
    header = [f"NAME : {' '.join(name.split())}.tour", f"COMMENT : Length {cost}", "TYPE : TOUR"]
    body = [f"DIMENSION : {len(nodes)}", "TOUR_SECTION", *map(str, nodes), "-1", "EOF"]
    return "\n".join(header + body) + "\n"


def stripped_lines(text: str) -> list[Line]:
    """Return all of a text's lines, without the character with which DOS ended a file."""
    numbered = enumerate(text.split("\n"), 1)
    return [Line(number, line.strip().rstrip("\x1a")) for number, line in numbered]


def parse(text: str, path: Path) -> Document:
    """Return a file's entries and sections. A hyphen or a space in a key is an underscore."""
    document = Document(path)
    section: Lines | None = None
    for number, line in stripped_lines(text):
        if not line or line[0] == "#":
            continue
        if section is not None and not line[0].isalpha():
            section.append((number, line))
        elif line.upper() in ("EOF", "EOF."):
            break
        elif heading := _SECTION.fullmatch(line):
            name, rest = heading.groups()
            if _key(name) in document.sections:
                raise InputError(f"a second {name}", path, number)
            section = [(number, rest)]
            document.sections[_key(name)] = section
        elif section is None or ":" in line:
            _add_entry(document, number, line)
        else:
            section.append((number, line))
    return document


def _key(text: str) -> str:
    return re.sub(r"[\s-]+", "_", text.strip().upper())


def _add_entry(document: Document, number: int, line: str) -> None:
    """Add a line's entry. A key may be repeated only where that cannot change the instance."""
    entry = next(filter(None, (form.fullmatch(line) for form in _ENTRIES)), None)
    if entry is None:
        log.warning("%s, line %d: ignored %r", document.path, number, line[:60])
        return
    key = _key(entry[1])
    value = entry[2].strip()
    first_line, first_value = document.entries.setdefault(key, (number, value))
    if key == "COMMENT" or first_line == number:
        return
    is_same = first_value.upper() == value.upper() or to_number(first_value) == to_number(value)
    if not is_same and key != "NAME":
        raise InputError(f"{key} differs from line {first_line}", document.path, number)
    log.warning("%s, line %d: ignored a second %s", document.path, number, key)


def dimension(document: Document, limit: int) -> int:
    """Return the file's DIMENSION, which must be a whole number from 1 to `limit`."""
    if "DIMENSION" not in document.entries:
        raise InputError("DIMENSION is missing", document.path)
    line, value = document.entries["DIMENSION"]
    size = to_number(value)
    if not (size >= 1 and size.is_integer()):
        raise InputError(f"DIMENSION {value!r} is not a positive whole number", document.path, line)
    if size > limit:
        raise InputError(f"DIMENSION {value} is over the limit of {limit:,}", document.path, line)
    return int(size)


def numbers(lines: Lines, path: Path) -> np.ndarray:
    """Return all the numbers in `lines` as one flat array, however they are wrapped."""
    rows = []
    for number, line in lines:
        words = line.split()
        try:
            row = np.array(words, float)
        except ValueError:
            row = np.array([to_number(word) for word in words])
        if not np.isfinite(row).all():
            word = words[int(np.isfinite(row).argmin())]
            raise InputError(f"{word!r} is not a finite number", path, number)
        rows.append(row)
    return np.concatenate(rows)


def nodes_of(document: Document, name: str, size: int, axes: int) -> tuple[list[int], np.ndarray]:
    """Return a section's node numbers in rising order, and their values as (size, axes)."""
    path = document.path
    section = document.section(name)
    lines = [(number, line) for number, line in section if line and line != "-1"]
    for number, line in lines:
        if len(line.split()) != axes + 1:
            cause = f"expected a node number and {axes} more, found {line[:60]!r}"
            raise InputError(cause, path, number)
    if len(lines) != size:
        cause = f"DIMENSION is {size}, but {name} has {len(lines)} nodes"
        last_line, _ = section[-1]
        raise InputError(cause, path, last_line)
    table = numbers(lines, path).reshape(size, axes + 1)
    nodes = _node_numbers(table[:, 0], [number for number, _ in lines], path)
    order = nodes.argsort()
    return nodes[order].tolist(), table[order, 1:]


def _node_numbers(values: np.ndarray, line_numbers: list[int], path: Path) -> np.ndarray:
    """Return the values as integers. They must be whole, and differ from each other."""
    is_invalid = (values % 1 != 0) | (np.abs(values) > 1e12)
    if is_invalid.any():
        row = int(is_invalid.argmax())
        raise InputError(f"node {values[row]} is not a whole number", path, line_numbers[row])
    nodes = values.astype(np.int64)
    cells = [Cell(line, "node", str(node)) for line, node in zip(line_numbers, nodes, strict=True)]
    ids(cells, path)  # It refuses a number that is repeated.
    return nodes


def _matrix(document: Document, size: int) -> np.ndarray:
    """Return the explicit distances. A triangle is mirrored into the other half."""
    layout = document.word("EDGE_WEIGHT_FORMAT", ("FULL_MATRIX", *_TRIANGLES))
    lines = document.section("EDGE_WEIGHT_SECTION")
    values = numbers(lines, document.path)
    given = np.ones((size, size), np.bool_)
    if layout in _TRIANGLES:
        triangle, offset = _TRIANGLES[layout]
        given = triangle(given, offset)
    if len(values) != given.sum():
        cause = (
            f"{layout} of DIMENSION {size} has {given.sum()} numbers, but there are {len(values)}"
        )
        last_line, _ = lines[-1]
        raise InputError(cause, document.path, last_line)
    matrix = np.zeros((size, size))
    matrix[given] = values
    return np.where(given, matrix, matrix.T)
