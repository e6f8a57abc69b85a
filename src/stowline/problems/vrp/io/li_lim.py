"""Li and Lim's files of pickups and deliveries: the fleet, and then a row for each place."""

import re
from pathlib import Path

from stowline.core.errors import InputError
from stowline.io.files import stem
from stowline.io.tables import Cell, ids
from stowline.problems.vrp.io import nodes
from stowline.problems.vrp.io.benchmark_model import Benchmark
from stowline.routing.cities import Cities
from stowline.routing.io import tsplib
from stowline.routing.vehicles.model import VehicleType

_WIDTH = 9
_NUMBER = r"[-+]?[\d.]+(?:[eE][-+]?\d+)?"
# The first line has two or three numbers, and the depot's row, which follows, has nine.
_SIGNATURE = re.compile(
    rf"\s*{_NUMBER}(?:[ \t]+{_NUMBER}){{1,2}}[ \t\r]*\n\s*0(?:[ \t]+{_NUMBER}){{8}}[ \t\r]*(\n|$)"
)
_LAST_LINES = ("EOF", "-1")


def is_li_lim(text: str) -> bool:
    """Return whether a text begins with a fleet and a depot, as Li and Lim's files do."""
    return bool(_SIGNATURE.match(_without_comments(text[:2000])))


def read(text: str, path: Path) -> Benchmark:
    """Return what a file says. Its speed plays no part, as in the published results."""
    lines = tsplib.stripped_lines(_without_comments(text))
    fleet, *rows = [(number, line) for number, line in lines if line and line not in _LAST_LINES]
    points = []
    places = []
    for number, line in rows:
        values = tsplib.numbers([(number, line)], path).tolist()
        if len(values) != _WIDTH or values[0] % 1:
            cause = "expected a number, x, y, demand, two times, service time, pickup and delivery"
            raise InputError(f"{cause}; found {line[:60]!r}", path, number)
        node, x, y, *others = values
        points.append((x, y))
        places.append(nodes.from_pair_row(int(node), number, others, path))
    names = ids([Cell(node.line, "node", str(node.id)) for node in places], path)
    cities = Cities(points, ids=names, name=stem(path))  # type: ignore[arg-type]
    return Benchmark(cities, places, [0], [_vehicle_type(*fleet, path)], has_shipments=True)


def _without_comments(text: str) -> str:
    return re.sub(r"(?m)^[ \t]*#.*", "", text)


def _vehicle_type(number: int, line: str, path: Path) -> VehicleType:
    count, capacity, *_ = tsplib.numbers([(number, line)], path).tolist()
    if count < 1 or count % 1 or capacity <= 0:
        cause = f"expected the number of vehicles and their capacity; found {line!r}"
        raise InputError(cause, path, number)
    return VehicleType(num_available=int(count), capacity=capacity, start_depot=0, end_depot=0)
